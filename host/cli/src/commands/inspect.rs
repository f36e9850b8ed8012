use std::path::Path;

use serac_core::Result;

use crate::output::line;

#[derive(clap::Args)]
pub struct Arguments {
    /// A component's file, or a name such as builtin:upsert
    component: String,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let component = serac_task::component(&self.component, Path::new(""))?;
        let outline = component.inspect()?;
        let worlds: Vec<_> = outline.worlds.iter().map(|world| world.name()).collect();
        let interface = match &outline.interface_version {
            Some(version) => format!("serac:task@{version}\nworld      {}", worlds.join(", ")),
            None => "none: this is not a task".into(),
        };
        let imports = if outline.imports.is_empty() { "none".into() } else { outline.imports.join("\n           ") };
        line(format_args!("interface  {interface}"))?;
        line(format_args!("size       {} bytes", outline.size))?;
        line(format_args!("digest     {}", component.digest()))?;
        line(format_args!("files      {}", outline.file_count()))?;
        line(format_args!("imports    {imports}")).map(drop)
    }
}
