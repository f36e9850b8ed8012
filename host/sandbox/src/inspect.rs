//! What a component's file says of itself, read without compiling it.

use std::collections::BTreeSet;

use wasmparser::{Chunk, ComponentTypeRef, Parser, Payload};

use crate::files::Files;
use crate::text::excerpt;
use crate::{Component, Error, Result};

/// Files and sockets are here because language runtimes import them unasked. A guest can open only its own files.
const WASI_PACKAGES: [&str; 6] =
    ["wasi:cli", "wasi:clocks", "wasi:filesystem", "wasi:io", "wasi:random", "wasi:sockets"];
const FILE_SECTION: &str = "serac-file:";

/// A world of `wit/`.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum World {
    Function,
    Task,
}

impl World {
    pub fn name(self) -> &'static str {
        match self {
            Self::Task => "task",
            Self::Function => "function",
        }
    }

    fn export(self) -> &'static str {
        match self {
            Self::Task => "serac:task/logic",
            Self::Function => "serac:task/functions",
        }
    }

    pub(crate) fn refusal(self, detail: &str) -> Error {
        Error::invalid_component(format!("it does not implement the world serac:task/{}@1.0.0: {detail}", self.name()))
    }
}

/// The outline of a component whose imports Serac grants. It may still fail to compile.
#[derive(Clone, Debug, Default)]
pub struct Inspection {
    /// The version of `serac:task` that it implements, if any.
    pub interface_version: Option<String>,
    /// In one order, since a linker's varies from build to build.
    pub worlds: BTreeSet<World>,
    pub imports: Vec<String>,
    /// In bytes.
    pub size: usize,
    pub(crate) files: Files,
}

impl Inspection {
    pub fn file_count(&self) -> usize {
        self.files.count()
    }

    pub(crate) fn require(&self, world: World) -> Result<()> {
        let detail = match (self.worlds.contains(&world), self.worlds.first()) {
            (true, _) => return Ok(()),
            (_, Some(World::Function)) => "it holds SQL functions, which belong in `[functions]`".into(),
            (_, Some(World::Task)) => "it is a task's logic; start functions with `serac new --kind function`".into(),
            (_, None) => format!("it does not export `{}@1.0.0`", world.export()),
        };
        Err(world.refusal(&detail))
    }

    fn add_export(&mut self, name: &str) {
        let Some((interface, version)) = name.split_once('@') else { return };
        for world in [World::Task, World::Function] {
            if world.export() == interface && self.worlds.insert(world) {
                self.interface_version = Some(excerpt(version));
            }
        }
    }
}

impl Component {
    pub fn inspect(&self) -> Result<Inspection> {
        self.outline().map_err(|error| error.in_component(self.name()))
    }

    pub(crate) fn outline(&self) -> Result<Inspection> {
        self.check_header()?;
        let mut inspection = Inspection { size: self.bytes().len(), ..Inspection::default() };
        let mut refused = Vec::new();
        let mut files = Vec::new();
        let mut sections = Sections { parser: Parser::new(0), rest: self.bytes() };
        while let Some(section) = sections.next()? {
            match section {
                Payload::ComponentImportSection(imports) => {
                    for import in imports {
                        let import = import.map_err(damaged)?;
                        let name = import.name.name;
                        if !matches!(import.ty, ComponentTypeRef::Type(_)) && !is_granted(name) {
                            refused.push(format!("`{name}`"));
                        }
                        inspection.imports.push(excerpt(name));
                    }
                }
                Payload::ComponentExportSection(exports) => {
                    for export in exports {
                        inspection.add_export(export.map_err(damaged)?.name.name);
                    }
                }
                Payload::CustomSection(section) => {
                    let path = section.name().strip_prefix(FILE_SECTION);
                    files.extend(path.map(|path| (path, self.part(section.data()))));
                }
                _ => {}
            }
        }
        if !refused.is_empty() {
            return Err(Error::invalid_component(format!(
                "it imports {}, which Serac does not grant; a component may import only version 0.2 of {}",
                excerpt(&refused.join(", ")),
                WASI_PACKAGES.join(", ")
            )));
        }
        Ok(Inspection { files: Files::new(files)?, ..inspection })
    }
}

/// Those of the outermost component, which satisfies the imports of all that is nested in it.
struct Sections<'a> {
    parser: Parser,
    rest: &'a [u8],
}

impl<'a> Sections<'a> {
    fn next(&mut self) -> Result<Option<Payload<'a>>> {
        let cut_short = || Error::invalid_component("it is damaged: it is cut short");
        let Chunk::Parsed { consumed, payload } = self.parser.parse(self.rest, true).map_err(damaged)? else {
            return Err(cut_short());
        };
        let nested = match &payload {
            Payload::End(_) => return Ok(None),
            Payload::ModuleSection { unchecked_range, .. } | Payload::ComponentSection { unchecked_range, .. } => {
                unchecked_range.len()
            }
            _ => 0,
        };
        self.rest = self.rest.get(consumed.saturating_add(nested)..).ok_or_else(cut_short)?;
        Ok(Some(payload))
    }
}

fn damaged(error: wasmparser::BinaryReaderError) -> Error {
    Error::invalid_component(format!("it is damaged: {}", excerpt(&error.to_string())))
}

fn is_granted(import: &str) -> bool {
    let (interface, version) = import.split_once('@').unwrap_or((import, ""));
    match interface.split_once('/') {
        Some(("serac:task", "types")) => version.starts_with("1."),
        Some((package, _)) => WASI_PACKAGES.contains(&package) && version.starts_with("0.2."),
        None => false,
    }
}
