//! Replaces atomic instructions with plain ones.
//!
//! That is sound because a container has one CPU, and its threads take turns only at a call or at the top of a loop. A
//! load or a store stays in place. Any other instruction becomes a call to a *helper*, a function with no loop.

use anyhow::{Context, Result};
use pico_engine::threads::{NOTIFY_SLOT, WAIT_SLOT};
use std::collections::HashMap;
use wasm_encoder::ValType::{self, I32, I64};
use wasm_encoder::{BlockType, Encode, Function, Instruction, MemArg};
use wasmparser::{BinaryReader, FunctionBody};

const ATOMIC_PREFIX: u8 = 0xfe;
const NOP: u8 = 0x01;
/// In a memory argument's flags: the number of a memory follows.
const HAS_MEMORY_INDEX: u32 = 1 << 6;
/// The result of a wait that finds another value than it expected.
const NOT_EQUAL: i32 = 1;

/// From this opcode on, atomic instructions come in a run for each of [`OPERATIONS`], with one for each of [`WIDTHS`].
const FIRST_ACCESS: u32 = 0x10;
const OPERATIONS: [Operation; 9] = [
    Operation::Load,
    Operation::Store,
    Operation::Add,
    Operation::Subtract,
    Operation::And,
    Operation::Or,
    Operation::Xor,
    Operation::Exchange,
    Operation::CompareExchange,
];
const WIDTHS: [Width; 7] = [
    Width { value: I32, bits: 32 },
    Width { value: I64, bits: 64 },
    Width { value: I32, bits: 8 },
    Width { value: I32, bits: 16 },
    Width { value: I64, bits: 8 },
    Width { value: I64, bits: 16 },
    Width { value: I64, bits: 32 },
];

/// The first number of each kind that the module doesn't use.
#[derive(Clone, Copy)]
pub struct Indexes {
    pub function: u32,
    pub signature: u32,
    pub table: u32,
}

/// The functions that stand in for a module's atomic instructions.
pub struct Helpers {
    first: Indexes,
    in_order: Vec<Atomic>,
    numbers: HashMap<Atomic, u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Atomic {
    operation: Operation,
    width: Width,
    offset: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Notify,
    Wait,
    Load,
    Store,
    Add,
    Subtract,
    And,
    Or,
    Xor,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Width {
    /// The type on Wasm's stack.
    value: ValType,
    /// The size in memory.
    bits: u32,
}

impl Helpers {
    pub fn new(first: Indexes) -> Self {
        Self { first, in_order: Vec::new(), numbers: HashMap::new() }
    }

    /// Returns a function's body, which must be valid, with no atomic instructions and the same length.
    pub fn replace_atomics(&mut self, body: &FunctionBody<'_>) -> Result<Vec<u8>> {
        let mut code = body.as_bytes().to_vec();
        let base = body.range().start;
        let mut operators = body.get_operators_reader()?;
        while !operators.eof() {
            let start = operators.original_position() - base;
            operators.read()?;
            let bytes = &mut code[start..operators.original_position() - base];
            if bytes[0] != ATOMIC_PREFIX {
                continue;
            }
            let mut replacement = Vec::new();
            if let Some(atomic) = Atomic::parse(&bytes[1..])? {
                self.replacement(atomic).encode(&mut replacement);
            }
            bytes.fill(NOP);
            let room = bytes.get_mut(..replacement.len()).context("it has too many functions")?;
            room.copy_from_slice(&replacement);
        }
        Ok(code)
    }

    /// The parameters and the result of each new type: the runtime's `wait` and `notify`, and then each helper's.
    pub fn signatures(&self) -> impl Iterator<Item = (Vec<ValType>, ValType)> {
        [(vec![I32, I64], I32), (vec![I32, I32], I32)]
            .into_iter()
            .chain(self.in_order.iter().map(Atomic::signature))
    }

    /// Each helper, with the number of its type.
    pub fn functions(&self) -> impl Iterator<Item = (u32, Function)> {
        (self.first.signature + 2..).zip(self.in_order.iter().map(|atomic| atomic.helper(self.first)))
    }

    fn replacement(&mut self, atomic: Atomic) -> Instruction<'static> {
        match atomic.operation {
            Operation::Load => atomic.load(),
            Operation::Store => atomic.store(),
            _ => Instruction::Call(*self.numbers.entry(atomic).or_insert_with(|| {
                self.in_order.push(atomic);
                self.first.function + self.in_order.len() as u32 - 1
            })),
        }
    }
}

impl Atomic {
    /// Reads what follows the prefix. Returns `None` for a fence, which one CPU doesn't need.
    fn parse(bytes: &[u8]) -> Result<Option<Self>> {
        let mut reader = BinaryReader::new(bytes, 0);
        let (operation, width) = match reader.read_var_u32()? {
            0 => (Operation::Notify, WIDTHS[0]),
            1 => (Operation::Wait, WIDTHS[0]),
            2 => (Operation::Wait, WIDTHS[1]),
            3 => return Ok(None),
            opcode => {
                let index = opcode.wrapping_sub(FIRST_ACCESS) as usize;
                let operation =
                    OPERATIONS.get(index / WIDTHS.len()).context("it has an unknown atomic instruction")?;
                (*operation, WIDTHS[index % WIDTHS.len()])
            }
        };
        if reader.read_var_u32()? & HAS_MEMORY_INDEX != 0 {
            reader.read_var_u32()?;
        }
        Ok(Some(Self { operation, width, offset: reader.read_var_u64()? }))
    }

    fn signature(&self) -> (Vec<ValType>, ValType) {
        let value = self.width.value;
        match self.operation {
            Operation::Wait => (vec![I32, value, I64], I32),
            Operation::CompareExchange => (vec![I32, value, value], value),
            _ => (vec![I32, value], value),
        }
    }

    /// Each helper begins by loading the old value, which also checks the address.
    fn helper(&self, first: Indexes) -> Function {
        use Instruction::{CallIndirect, End, I32Add, I32Const, I64Const, If, LocalGet, LocalSet, Return};
        let [address, operand, last_operand] = [0, 1, 2].map(LocalGet);
        let old_local = self.signature().0.len() as u32;
        let old = LocalGet(old_local);
        let for_width = |narrow, wide| if self.width.value == I32 { narrow } else { wide };
        let modify = |narrow, wide| {
            vec![
                address.clone(),
                old.clone(),
                operand.clone(),
                for_width(narrow, wide),
                self.store(),
                old.clone(),
            ]
        };
        let call_runtime = |argument, slot: u32, type_index| {
            let offset = I32Const((self.offset as u32).cast_signed());
            let call = CallIndirect { type_index, table_index: first.table };
            vec![address.clone(), offset, I32Add, argument, I32Const(slot.cast_signed()), call]
        };
        let rest = match self.operation {
            Operation::Notify => call_runtime(operand.clone(), NOTIFY_SLOT, first.signature + 1),
            Operation::Wait => {
                let differs = for_width(Instruction::I32Ne, Instruction::I64Ne);
                let check =
                    vec![old, operand, differs, If(BlockType::Empty), I32Const(NOT_EQUAL), Return, End];
                [check, call_runtime(last_operand, WAIT_SLOT, first.signature)].concat()
            }
            Operation::Add => modify(Instruction::I32Add, Instruction::I64Add),
            Operation::Subtract => modify(Instruction::I32Sub, Instruction::I64Sub),
            Operation::And => modify(Instruction::I32And, Instruction::I64And),
            Operation::Or => modify(Instruction::I32Or, Instruction::I64Or),
            Operation::Xor => modify(Instruction::I32Xor, Instruction::I64Xor),
            Operation::Exchange => vec![address, operand, self.store(), old],
            Operation::CompareExchange => {
                // Only as many bits of the expected value count as are in memory.
                let mask = u64::MAX >> (64 - self.width.bits);
                let mask = for_width(I32Const((mask as u32).cast_signed()), I64Const(mask.cast_signed()));
                let and = for_width(Instruction::I32And, Instruction::I64And);
                let equals = for_width(Instruction::I32Eq, Instruction::I64Eq);
                let check = vec![old.clone(), operand, mask, and, equals, If(BlockType::Empty)];
                [check, vec![address, last_operand, self.store(), End, old]].concat()
            }
            Operation::Load | Operation::Store => unreachable!("a load or a store stays in place"),
        };
        let mut function = Function::new([(1, self.width.value)]);
        for instruction in [LocalGet(0), self.load(), LocalSet(old_local)].iter().chain(&rest).chain([&End]) {
            function.instruction(instruction);
        }
        function
    }

    fn argument(&self) -> MemArg {
        MemArg { offset: self.offset, align: (self.width.bits / 8).ilog2(), memory_index: 0 }
    }

    fn load(&self) -> Instruction<'static> {
        let load = match (self.width.value, self.width.bits) {
            (I32, 8) => Instruction::I32Load8U,
            (I32, 16) => Instruction::I32Load16U,
            (I32, _) => Instruction::I32Load,
            (_, 8) => Instruction::I64Load8U,
            (_, 16) => Instruction::I64Load16U,
            (_, 32) => Instruction::I64Load32U,
            _ => Instruction::I64Load,
        };
        load(self.argument())
    }

    fn store(&self) -> Instruction<'static> {
        let store = match (self.width.value, self.width.bits) {
            (I32, 8) => Instruction::I32Store8,
            (I32, 16) => Instruction::I32Store16,
            (I32, _) => Instruction::I32Store,
            (_, 8) => Instruction::I64Store8,
            (_, 16) => Instruction::I64Store16,
            (_, 32) => Instruction::I64Store32,
            _ => Instruction::I64Store,
        };
        store(self.argument())
    }
}
