//! Rewrites a module with threads as one without, which the runtime instantiates once for each thread.
//!
//! Its memory becomes its own and unshared, and [`atomics`] replaces its atomic instructions. All that is added goes
//! at the end of a section. So each function keeps its number, and each instruction its place in its function.

mod atomics;

use anyhow::{Context, Result, anyhow, ensure};
use atomics::{Helpers, Indexes};
use pico_engine::threads::{SPAWN, START, TABLE};
use std::collections::BTreeMap;
use wasm_encoder::{Encode, EntityType, ExportKind, RawSection, RefType, SectionId, TableType};
use wasmparser::{BinaryReader, MemoryType, Parser, Payload, TypeRef, Validator, WasmFeatures};

/// The order that a module's sections must be in.
const ORDER: [SectionId; 12] = [
    SectionId::Type,
    SectionId::Import,
    SectionId::Function,
    SectionId::Table,
    SectionId::Memory,
    SectionId::Tag,
    SectionId::Global,
    SectionId::Export,
    SectionId::Element,
    SectionId::DataCount,
    SectionId::Code,
    SectionId::Data,
];
const FUNCTION_TYPE: u8 = 0x60;

/// Each section of a module, by its id.
#[derive(Default)]
struct Sections(BTreeMap<u8, Section>);

#[derive(Default)]
struct Section {
    count: u32,
    entries: Vec<u8>,
}

/// What a module uses of WebAssembly's threads.
#[derive(Default)]
pub struct Usage {
    pub has_shared_memory: bool,
    pub starts_threads: bool,
}

/// It looks no further than the first damage.
pub fn usage(wasm: &[u8]) -> Usage {
    let mut usage = Usage::default();
    for payload in Parser::new(0).parse_all(wasm).map_while(Result::ok) {
        match payload {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports().map_while(Result::ok) {
                    usage.has_shared_memory |= matches!(import.ty, TypeRef::Memory(memory) if memory.shared);
                    usage.starts_threads |= (import.module, import.name) == SPAWN;
                }
            }
            Payload::MemorySection(memories) => {
                usage.has_shared_memory |=
                    memories.into_iter().map_while(Result::ok).any(|memory| memory.shared);
            }
            _ => {}
        }
    }
    usage
}

/// The module must have a shared memory.
pub fn rewrite(wasm: &[u8]) -> Result<Vec<u8>> {
    let mut validator = Validator::new_with_features(WasmFeatures::WASM3 | WasmFeatures::THREADS);
    let types = validator.validate_all(wasm).map_err(|error| anyhow!("it is not valid Wasm: {error}"))?;
    let types = types.as_ref();
    let memory = types.memory_at(0);
    ensure!(
        types.memory_count() == 1 && !memory.memory64,
        "it has a shared memory, and so it may have only one memory, of 32 bits"
    );
    let first = Indexes {
        function: types.function_count(),
        signature: types.core_type_count_in_module(),
        table: types.table_count(),
    };
    let mut helpers = Helpers::new(first);
    let mut sections = Sections::default();
    let mut start = None;
    let mut names = None;
    let mut exports_memory = false;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    if let TypeRef::Func(signature) = import.ty {
                        let parts: [&dyn Encode; 3] =
                            [&import.module, &import.name, &EntityType::Function(signature)];
                        sections.add(SectionId::Import, &parts);
                    }
                }
            }
            Payload::MemorySection(_) | Payload::CodeSectionStart { .. } => {}
            Payload::StartSection { func, .. } => start = Some(func),
            Payload::CodeSectionEntry(body) => {
                let code = helpers.replace_atomics(&body)?;
                sections.add(SectionId::Code, &[&code.as_slice()]);
            }
            Payload::CustomSection(section) if section.name() == "name" => names = Some(section.range()),
            Payload::CustomSection(_) => {}
            payload => {
                if let Payload::ExportSection(exports) = &payload {
                    exports_memory =
                        exports.clone().into_iter().flatten().any(|export| export.name == "memory");
                }
                if let Some((id, range)) = payload.as_section() {
                    sections.copy(id, &wasm[range])?;
                }
            }
        }
    }

    sections.add_memory(memory);
    if !exports_memory {
        sections.export("memory", ExportKind::Memory, 0);
    }
    if let Some(start) = start {
        sections.export(START, ExportKind::Func, start);
    }
    sections.add_helpers(&helpers, first);

    let mut module = sections.into_module();
    if let Some(range) = names {
        module.section(&RawSection { id: SectionId::Custom.into(), data: &wasm[range] });
    }
    Ok(module.finish())
}

impl Sections {
    fn copy(&mut self, id: u8, contents: &[u8]) -> Result<()> {
        let mut reader = BinaryReader::new(contents, 0);
        let count = reader.read_var_u32().context("a section is empty")?;
        self.0.insert(id, Section { count, entries: contents[reader.current_position()..].to_vec() });
        Ok(())
    }

    /// Adds one entry, which is made of `parts`. Returns the section's bytes.
    fn add(&mut self, id: SectionId, parts: &[&dyn Encode]) -> &mut Vec<u8> {
        let section = self.0.entry(id.into()).or_default();
        section.count += 1;
        for part in parts {
            part.encode(&mut section.entries);
        }
        &mut section.entries
    }

    fn export(&mut self, name: &str, kind: ExportKind, index: u32) {
        self.add(SectionId::Export, &[&name, &kind, &index]);
    }

    fn add_memory(&mut self, shared: MemoryType) {
        let unshared = wasm_encoder::MemoryType {
            minimum: shared.initial,
            maximum: shared.maximum,
            memory64: false,
            shared: false,
            page_size_log2: None,
        };
        self.add(SectionId::Memory, &[&unshared]);
    }

    fn add_helpers(&mut self, helpers: &Helpers, first: Indexes) {
        let table = TableType {
            element_type: RefType::FUNCREF,
            table64: false,
            minimum: 2,
            maximum: Some(2),
            shared: false,
        };
        self.add(SectionId::Table, &[&table]);
        self.export(TABLE, ExportKind::Table, first.table);
        for (parameters, result) in helpers.signatures() {
            let entries = self.add(SectionId::Type, &[]);
            entries.push(FUNCTION_TYPE);
            parameters.as_slice().encode(entries);
            [result].as_slice().encode(entries);
        }
        for (signature, function) in helpers.functions() {
            self.add(SectionId::Function, &[&signature]);
            self.add(SectionId::Code, &[&function]);
        }
    }

    fn into_module(self) -> wasm_encoder::Module {
        let mut module = wasm_encoder::Module::new();
        for id in ORDER.map(u8::from) {
            let Some(section) = self.0.get(&id) else { continue };
            let mut data = Vec::new();
            section.count.encode(&mut data);
            data.extend(&section.entries);
            module.section(&RawSection { id, data: &data });
        }
        module
    }
}
