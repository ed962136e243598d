//! Checks that a Wasm component asks only for what the runtime has.

use super::{damaged, refuse_imports};
use anyhow::{Result, anyhow, ensure};
use pico_engine::components::{INTERFACES, RUN, version_of};
use wasmparser::component_types::ComponentEntityType;
use wasmparser::types::Types;
use wasmparser::{Parser, Payload, ValidPayload, Validator, WasmFeatures};

/// The outermost component of a file.
struct Outline<'a> {
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
    types: Types,
}

pub fn check(wasm: &[u8]) -> Result<()> {
    let outline = Outline::read(wasm)?;
    let missing = outline.imports.iter().flat_map(|import| outline.missing_from(import));
    refuse_imports(missing.collect(), "A component may import WASI 0.2's `wasi:cli`, and `pico:app`.")?;
    ensure!(
        outline.exports.iter().any(|export| is_version_of(export, RUN)),
        "it is a component that doesn't export {RUN}@0.2\nBuild it as a program, not as a library or a server."
    );
    Ok(())
}

/// Whether `name` is a version of `interface` that the runtime's version serves.
fn is_version_of(name: &str, interface: &str) -> bool {
    let (series, _) = version_of(interface).rsplit_once('.').unwrap_or_default();
    let last_number = name.strip_prefix(&format!("{interface}@{series}."));
    last_number.is_some_and(|number| number.parse::<u64>().is_ok())
}

impl<'a> Outline<'a> {
    /// It takes every feature of Wasm's, so that a newer WASI is refused by its name. It skips the functions' code.
    fn read(wasm: &'a [u8]) -> Result<Self> {
        let mut validator = Validator::new_with_features(WasmFeatures::all());
        let mut imports = Vec::new();
        let mut exports = Vec::new();
        let mut depth = 0;
        for payload in Parser::new(0).parse_all(wasm) {
            let payload = payload.map_err(damaged)?;
            let valid =
                validator.payload(&payload).map_err(|error| anyhow!("it is not valid Wasm: {error}"))?;
            match (payload, valid) {
                (Payload::Version { .. }, _) => depth += 1,
                (_, ValidPayload::End(types)) if depth == 1 => return Ok(Self { imports, exports, types }),
                (_, ValidPayload::End(_)) => depth -= 1,
                (Payload::ComponentImportSection(section), _) if depth == 1 => {
                    imports.extend(section.into_iter().flatten().map(|import| import.name.name));
                }
                (Payload::ComponentExportSection(section), _) if depth == 1 => {
                    exports.extend(section.into_iter().flatten().map(|export| export.name.name));
                }
                _ => {}
            }
        }
        Err(anyhow!("it is cut short"))
    }

    /// Names an import that the runtime lacks, or else those of its functions that the runtime lacks.
    fn missing_from(&self, import: &str) -> Vec<String> {
        let shown = import.escape_debug();
        let instance = match self.types.component_item_for_import(import).map(|item| item.ty) {
            Some(ComponentEntityType::Instance(instance)) => &self.types[instance],
            Some(ComponentEntityType::Type { .. }) => return Vec::new(),
            _ => return vec![shown.to_string()],
        };
        let functions =
            instance.exports.iter().filter(|(_, item)| matches!(item.ty, ComponentEntityType::Func(_)));
        let mut functions = functions.map(|(name, _)| name.rsplit('.').next().unwrap_or(name));
        let Some((_, provided)) = INTERFACES.iter().find(|(interface, _)| is_version_of(import, interface))
        else {
            // An interface that has only types needs nothing of the runtime.
            return functions.next().map(|_| shown.to_string()).into_iter().collect();
        };
        let unknown = functions.filter(|function| !provided.split(' ').any(|name| name == *function));
        unknown.map(|function| format!("{shown}#{}", function.escape_debug())).collect()
    }
}
