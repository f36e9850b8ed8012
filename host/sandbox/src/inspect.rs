use wasmparser::{Parser, Payload};

use crate::text::excerpt;
use crate::{Component, Error, Result};

/// What a component's file says of itself. It may still fail to compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inspection {
    /// The version of `serac:task` that it implements, if any.
    pub interface_version: Option<String>,
    pub imports: Vec<String>,
    /// In bytes.
    pub size: usize,
}

impl Component {
    /// Reads the file's outline, without compiling it.
    pub fn inspect(&self) -> Result<Inspection> {
        let unreadable = |error| Error::invalid_component(format!("it is damaged: {}", excerpt(&format!("{error}"))));
        self.check_header()
            .and_then(|()| outline(self.bytes()).map_err(unreadable))
            .map_err(|error| error.in_component(self.name()))
    }
}

fn outline(bytes: &[u8]) -> wasmparser::Result<Inspection> {
    let mut inspection = Inspection { interface_version: None, imports: Vec::new(), size: bytes.len() };
    // Nested components have imports and exports too, which the outermost one satisfies.
    let mut depth = 0usize;
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth = depth.saturating_sub(1),
            Payload::ComponentImportSection(imports) if depth == 1 => {
                for import in imports {
                    inspection.imports.push(excerpt(import?.name.name));
                }
            }
            Payload::ComponentExportSection(exports) if depth == 1 => {
                for export in exports {
                    if let Some(version) = export?.name.name.strip_prefix("serac:task/logic@") {
                        inspection.interface_version = Some(excerpt(version));
                    }
                }
            }
            _ => {}
        }
    }
    Ok(inspection)
}
