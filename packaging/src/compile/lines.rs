//! Turns a Wasm file's DWARF into the table of lines that the runtime reads for a backtrace.

use addr2line::Context;
use addr2line::gimli::{self, Dwarf, EndianSlice, LittleEndian};
use anyhow::{Result, anyhow};
use pico_engine::lines::{self, NOWHERE, Place, Row};
use std::collections::HashMap;
use std::ops::Range;
use wasmparser::{Parser, Payload};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// A core module: the whole file, or one of those in a component.
#[derive(Default)]
struct Module<'a> {
    /// Where its code section's contents begin. DWARF's addresses count from there.
    code_start: usize,
    bodies: Vec<Range<usize>>,
    custom_sections: HashMap<&'a str, &'a [u8]>,
}

#[derive(Default)]
struct Builder {
    rows: Vec<Row>,
    places: Vec<Place>,
    place_numbers: HashMap<Place, u32>,
    text: String,
    text_offsets: HashMap<String, u32>,
}

/// Adds the table to `code`. `compiled` is what `wasm` was rewritten as, in which its functions may have moved.
pub fn append(code: &mut Vec<u8>, wasm: &[u8], compiled: &[u8]) -> Result<()> {
    let mut builder = Builder::default();
    for (original, moved) in modules(wasm)?.iter().zip(modules(compiled)?) {
        builder.add_module(original, &moved).map_err(|error| anyhow!("its DWARF is damaged: {error}"))?;
    }
    lines::append(code, &builder.rows, &builder.places, &builder.text);
    Ok(())
}

fn modules(wasm: &[u8]) -> Result<Vec<Module<'_>>> {
    let mut modules = Vec::new();
    let mut current = Module::default();
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::CodeSectionStart { range, .. } => current.code_start = range.start,
            Payload::CodeSectionEntry(body) => current.bodies.push(body.range()),
            Payload::CustomSection(section) => {
                _ = current.custom_sections.insert(section.name(), section.data())
            }
            Payload::End(_) => modules.push(std::mem::take(&mut current)),
            _ => {}
        }
    }
    Ok(modules)
}

impl Builder {
    fn add_module(&mut self, original: &Module<'_>, moved: &Module<'_>) -> gimli::Result<()> {
        let section = |id: gimli::SectionId| {
            let bytes = original.custom_sections.get(id.name()).copied().unwrap_or_default();
            gimli::Result::Ok(Reader::new(bytes, LittleEndian))
        };
        let context = Context::from_dwarf(Dwarf::load(section)?)?;
        for (body, new_body) in original.bodies.iter().zip(&moved.bodies) {
            let start = (body.start - original.code_start) as u64;
            let end = start + body.len() as u64;
            let first_row = self.rows.len();
            for (address, ..) in context.find_location_range(start, end)? {
                let address = address.max(start);
                let place = self.place_at(&context, address)?;
                self.rows.push([new_body.start as u32 + (address - start) as u32, place]);
            }
            self.rows[first_row..].sort_by_key(|[offset, _]| *offset);
            self.rows.push([new_body.end as u32, NOWHERE]);
        }
        self.rows.dedup_by_key(|[_, place]| *place);
        Ok(())
    }

    fn place_at(&mut self, context: &Context<Reader<'_>>, address: u64) -> gimli::Result<u32> {
        let mut frames = context.find_frames(address).skip_all_loads()?;
        let mut innermost_first = Vec::new();
        while let Some(frame) = frames.next()? {
            let Some(location) = frame.location else { continue };
            let function = frame.function.as_ref().map(|function| function.raw_name()).transpose()?;
            innermost_first.push(Place {
                function: self.intern(&function.unwrap_or_default()),
                file: self.intern(without_compiler_folder(location.file.unwrap_or_default())),
                line: location.line.unwrap_or(0),
                caller: NOWHERE,
            });
        }
        Ok(innermost_first
            .into_iter()
            .rfold(NOWHERE, |caller, place| self.number_of(Place { caller, ..place })))
    }

    fn number_of(&mut self, place: Place) -> u32 {
        *self.place_numbers.entry(place).or_insert_with(|| {
            self.places.push(place);
            self.places.len() as u32 - 1
        })
    }

    fn intern(&mut self, name: &str) -> u32 {
        if let Some(&offset) = self.text_offsets.get(name) {
            return offset;
        }
        let offset = self.text.len() as u32;
        self.text.push_str(name);
        self.text.push('\0');
        self.text_offsets.insert(name.into(), offset);
        offset
    }
}

/// The paths of Rust's standard library begin with `/rustc/COMMIT/`, which is on no disk.
fn without_compiler_folder(path: &str) -> &str {
    let rest = path.strip_prefix("/rustc/").and_then(|rest| rest.split_once('/'));
    rest.map_or(path, |(_, rest)| rest)
}
