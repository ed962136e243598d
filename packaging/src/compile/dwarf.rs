//! Keeps a Wasm file's DWARF out of a release, since it names the folders that the app was built in.

use std::mem;
use wasm_encoder::{ComponentSectionId, Encode};
use wasmparser::{Parser, Payload};

/// A component whose inner module or component is being copied.
struct Outer {
    bytes: Vec<u8>,
    inner_id: ComponentSectionId,
}

/// Returns `None` if the file has no DWARF, or is damaged. The compiler says what the damage is.
pub fn strip(wasm: &[u8]) -> Option<Vec<u8>> {
    let mut outers = Vec::new();
    let mut bytes = Vec::new();
    let mut has_dwarf = false;
    for payload in Parser::new(0).parse_all(wasm) {
        match payload.ok()? {
            Payload::Version { range, .. } => bytes.extend(&wasm[range]),
            Payload::ModuleSection { .. } => {
                outers.push(Outer { bytes: mem::take(&mut bytes), inner_id: ComponentSectionId::CoreModule });
            }
            Payload::ComponentSection { .. } => {
                outers.push(Outer { bytes: mem::take(&mut bytes), inner_id: ComponentSectionId::Component });
            }
            Payload::End(_) => {
                if let Some(outer) = outers.pop() {
                    let inner = mem::replace(&mut bytes, outer.bytes);
                    append_section(&mut bytes, outer.inner_id.into(), &inner);
                }
            }
            Payload::CustomSection(section) if section.name().starts_with(".debug_") => has_dwarf = true,
            other => {
                if let Some((id, range)) = other.as_section() {
                    append_section(&mut bytes, id, wasm.get(range)?);
                }
            }
        }
    }
    has_dwarf.then_some(bytes)
}

fn append_section(bytes: &mut Vec<u8>, id: u8, contents: &[u8]) {
    bytes.push(id);
    contents.encode(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;
    use wasm_encoder::{Component, CustomSection, Module, ModuleSection};

    fn module(sections: &[&str]) -> Module {
        let mut module = Module::new();
        for &name in sections {
            module.section(&CustomSection { name: name.into(), data: b"/home/me".into() });
        }
        module
    }

    fn component(sections: &[&str]) -> Vec<u8> {
        let mut component = Component::new();
        component.section(&ModuleSection(&module(sections)));
        component.finish()
    }

    #[test]
    fn only_dwarf_goes() {
        let all = [".debug_str", "producers", ".debug_line"];
        assert_eq!(strip(&module(&all).finish()), Some(module(&["producers"]).finish()));
        assert_eq!(strip(&component(&all)), Some(component(&["producers"])));
        assert_eq!(strip(&component(&["producers"])), None);
    }
}
