//! An app's parts: compiled code in memory, and files that stay on disk.

use crate::root::Root;
use crate::{Files, PublisherKey, Runtime, Source, guest};
use anyhow::{Context, Result, ensure};
use pico_abi::boot::BootBlock;
use pico_image::{Cpu, Launch, MAX_SPANS, Manifest, Object, PAGE, Part, PartId, Role, Span};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use wasmparser::{Parser, Payload, Validator, WasmFeatures};

/// Shorter code is soon fetched whole, and compresses better in longer runs.
const LONG_CODE: usize = 32 << 20;

pub struct Image {
    pub source: Source,
    /// It is for this machine alone, and is packed for speed and not for size.
    pub(crate) is_draft: bool,
    /// It was compiled once for all CPUs, and its parts are compressed quickly, and so less.
    pub(crate) is_hasty: bool,
    code: Vec<(Cpu, Vec<u8>)>,
    startup: Vec<StartupSet>,
}

struct StartupSet {
    cpu: Cpu,
    spans: Vec<Span>,
    pages: Pages,
}

/// Where a startup set's pages are read from.
enum Pages {
    /// This file holds them, end to end.
    Copied(File),
    /// A Linux app's root.
    InRoot,
}

/// Where a part's bytes are.
#[derive(Clone, Copy)]
pub(crate) enum Contents<'a> {
    Memory(&'a [u8]),
    /// Long code with a startup set, of which a launch fetches only the leaves that it touches.
    Paged(&'a [u8]),
    Files(&'a Files),
    Scratch {
        file: &'a File,
        length: u64,
    },
    /// These spans of a Linux app's files, or else all of them.
    Root {
        root: &'a Root,
        spans: Option<&'a [Span]>,
    },
}

impl Contents<'_> {
    pub fn length(&self) -> u64 {
        match self {
            Self::Memory(bytes) | Self::Paged(bytes) => bytes.len() as u64,
            Self::Files(files) => files.length(),
            Self::Scratch { length, .. } => *length,
            Self::Root { root, spans } => {
                ranges_of(root, *spans).iter().map(|range| range.end - range.start).sum()
            }
        }
    }
}

/// The bytes of the files part that [`Contents::Root`] stands for.
pub(crate) fn ranges_of(root: &Root, spans: Option<&[Span]>) -> Vec<Range<u64>> {
    let range =
        |span: &Span| u64::from(span.first_page) * PAGE..u64::from(span.first_page + span.pages) * PAGE;
    match spans {
        Some(spans) => spans.iter().map(range).collect(),
        None => Vec::from_iter(Some(0..root.length())),
    }
}

impl Image {
    pub fn compile(mut source: Source, is_hasty: bool) -> Result<Self> {
        if let Some(stripped) = crate::compile::dwarf::strip(&source.wasm) {
            source.wasm = stripped;
        }
        if is_hasty || !is_worth_compiling_twice(&source.wasm) {
            let mut image = Self::compile_for(source, &[Cpu::V2], false)?;
            image.code.push((Cpu::V3, image.code(Cpu::V2).to_vec()));
            return Ok(Self { is_hasty, ..image });
        }
        Self::compile_for(source, &[Cpu::V3, Cpu::V2], false)
    }

    /// An image for this machine alone, whose apps run code of this level. `None` gets the oldest.
    pub fn draft_for(source: Source, cpu: Option<Cpu>) -> Result<Self> {
        Self::compile_for(source, &[cpu.unwrap_or(Cpu::V2)], true)
    }

    fn compile_for(source: Source, cpus: &[Cpu], is_draft: bool) -> Result<Self> {
        if source.linux.is_some() {
            ensure!(source.files.root().is_some(), "the app's packages have not been added");
            return Ok(Self { source, is_draft, is_hasty: is_draft, code: Vec::new(), startup: Vec::new() });
        }
        let compile = if is_draft { crate::compile::compile_with_lines } else { crate::compile };
        let code = cpus.iter().map(|&cpu| Ok((cpu, compile(&source.wasm, cpu)?))).collect::<Result<_>>();
        let code = code.with_context(|| format!("can't use {}", source.module.display()))?;
        Ok(Self { source, is_draft, is_hasty: is_draft, code, startup: Vec::new() })
    }

    pub fn runtime(&self) -> Runtime {
        if self.source.linux.is_some() { Runtime::Linux } else { Runtime::for_wasm(&self.source.wasm) }
    }

    /// The code for a CPU, which is empty if none was compiled.
    pub fn code(&self, cpu: Cpu) -> &[u8] {
        self.code.iter().find(|code| code.0 == cpu).map_or(&[], |code| &code.1)
    }

    /// Every part that isn't empty.
    pub(crate) fn parts(&self) -> Vec<(Role, Contents<'_>)> {
        let root = self.source.files.root();
        let files =
            root.map_or(Contents::Files(&self.source.files), |root| Contents::Root { root, spans: None });
        let mut parts = vec![
            (Role::Runtime, Contents::Memory(self.runtime().bytes())),
            (Role::Listing, Contents::Memory(&self.source.files.listing)),
            (Role::Files, files),
            (Role::Wasm, Contents::Memory(&self.source.wasm)),
        ];
        for (cpu, code) in &self.code {
            let is_paged = code.len() >= LONG_CODE && !self.startup.is_empty();
            parts.push((
                Role::Code(*cpu),
                if is_paged { Contents::Paged(code) } else { Contents::Memory(code) },
            ));
        }
        for set in &self.startup {
            let length = set.spans.iter().map(|span| u64::from(span.pages) * PAGE).sum();
            let contents = match &set.pages {
                Pages::Copied(file) => Some(Contents::Scratch { file, length }),
                Pages::InRoot => root.map(|root| Contents::Root { root, spans: Some(&set.spans) }),
            };
            parts.extend(contents.map(|contents| (Role::Startup(set.cpu), contents)));
        }
        if self.may_show_terminal() {
            parts.push((Role::Font, Contents::Memory(pico_font::BYTES)));
        }
        parts.retain(|(_, contents)| contents.length() > 0);
        parts
    }

    /// Whether the program may print, and has no canvas of its own.
    fn may_show_terminal(&self) -> bool {
        if self.source.linux.is_some() {
            return !self.source.has_desktop();
        }
        let mut imports = Vec::new();
        for payload in Parser::new(0).parse_all(&self.source.wasm).map_while(Result::ok) {
            if let Payload::ImportSection(section) = payload {
                imports.extend(section.into_imports().map_while(Result::ok).map(|import| import.name));
            }
        }
        let may_print = imports.contains(&"fd_write") || Parser::is_component(&self.source.wasm);
        may_print && !imports.contains(&"canvas_open") && !imports.contains(&"canvas-open")
    }

    pub(crate) fn spans(&self, role: Role) -> Vec<Span> {
        let set = self.startup.iter().find(|set| role == Role::Startup(set.cpu));
        set.map(|set| set.spans.clone()).unwrap_or_default()
    }

    /// Makes a startup set of these pages: of the code if the flag is set, and else of the files. `files` is a copy
    /// of the files part, and `scratch` is an empty file in which to keep the set.
    pub fn set_startup(
        &mut self,
        cpu: Cpu,
        pages: &BTreeSet<(bool, u32)>,
        mut files: &File,
        mut scratch: File,
    ) -> io::Result<()> {
        let code = self.code(cpu);
        let part_length = |is_code| if is_code { code.len() as u64 } else { self.source.files.length() };
        // The app names the pages, and may be wrong.
        let is_real = |&(is_code, page): &(bool, u32)| u64::from(page) * PAGE < part_length(is_code);
        let real: Vec<_> = pages.iter().copied().filter(is_real).collect();
        let Some(spans) = spans_of(&real, MAX_SPANS) else { return Ok(()) };
        for span in &spans {
            let start = u64::from(span.first_page) * PAGE;
            let from: &mut dyn Read = if span.code {
                &mut &code[start as usize..]
            } else {
                files.seek(SeekFrom::Start(start))?;
                &mut files
            };
            // Zeroes fill up the last page of a part.
            io::copy(&mut from.chain(io::repeat(0)).take(u64::from(span.pages) * PAGE), &mut scratch)?;
        }
        self.startup.push(StartupSet { cpu, spans, pages: Pages::Copied(scratch) });
        Ok(())
    }

    /// Makes a Linux app's startup set, of these pages of its files. A desktop app's packages that had no part in
    /// its start-up become on-demand.
    pub fn set_linux_startup(&mut self, pages: &[u32]) -> Result<()> {
        let mut root = self.source.files.take_root().context("this is not a Linux app")?;
        let pages = root.favour(pages, self.source.has_desktop())?;
        self.source.files.set_root(root);
        let pages: Vec<_> = pages.into_iter().map(|page| (false, page)).collect();
        // A desktop app reaches the limit, and the boot block must have room for two sets and an icon.
        let spans = spans_of(&pages, MAX_SPANS / 2).unwrap_or_default();
        // The programs are the same for each CPU, so the two sets share their packs.
        self.startup = [Cpu::V3, Cpu::V2]
            .map(|cpu| StartupSet { cpu, spans: spans.clone(), pages: Pages::InRoot })
            .into();
        Ok(())
    }
}

/// Past the limit on their number, spans swallow ever wider gaps.
fn spans_of(pages: &[(bool, u32)], limit: usize) -> Option<Vec<Span>> {
    (0..32).map(|shift| join(pages, (1 << shift) - 1)).find(|spans| spans.len() <= limit)
}

/// What x86-64-v3 adds is mostly for vectors. A large module with none gets the older code for both, in half the time.
fn is_worth_compiling_twice(wasm: &[u8]) -> bool {
    const LARGE: usize = 4 << 20;
    let scalar = WasmFeatures::all().difference(WasmFeatures::SIMD | WasmFeatures::RELAXED_SIMD);
    wasm.len() < LARGE || Validator::new_with_features(scalar).validate_all(wasm).is_err()
}

fn join(pages: &[(bool, u32)], gap: u32) -> Vec<Span> {
    let neighbours = |one: &(bool, u32), next: &(bool, u32)| one.0 == next.0 && next.1 - one.1 - 1 <= gap;
    let span = |run: &[(bool, u32)]| Span {
        code: run[0].0,
        first_page: run[0].1,
        pages: run[run.len() - 1].1 - run[0].1 + 1,
    };
    pages.chunk_by(neighbours).map(span).collect()
}

/// A boot block for parts on this machine, signed with a throwaway key. Part `n` has the byte `n` for its hash,
/// and the first is the runtime.
pub fn local_boot_block(runtime: Runtime, parts: &[(Role, u64)]) -> Result<Vec<u8>> {
    let part = |(index, &(role, length)): (u8, &(Role, u64))| Part {
        role,
        id: PartId { hash: [index; 32], length },
        recipe: Object::default(),
        deltas: Vec::new(),
        spans: Vec::new(),
    };
    let parts: Vec<Part> = (0..).zip(parts).map(part).collect();
    let head = runtime.head(parts.first().context("an image needs a runtime")?.id, true)?;
    sign(
        &PublisherKey::generate()?,
        "local",
        "",
        0,
        &Manifest {
            head,
            title: String::new(),
            parts,
            icon: None,
            on_demand_start: None,
            launch: Launch::default(),
            about: None,
            toolkit: None,
            opens: Vec::new(),
        },
    )
}

pub(crate) fn sign(
    key: &PublisherKey,
    name: &str,
    hosts: &str,
    release: u64,
    manifest: &Manifest,
) -> Result<Vec<u8>> {
    let (code, entry) = guest::boot_code();
    key.sign(BootBlock {
        interface: Runtime::interface_of(&manifest.head),
        release,
        code: &code,
        entry,
        name,
        hosts,
        first_key: [0; 32],
        successions: &[],
        manifest: &manifest.encode(),
    })
}
