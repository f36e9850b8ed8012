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
        let interface = outline
            .interface_version
            .map_or("none: this is not a task".into(), |version| format!("serac:task@{version}"));
        let imports = if outline.imports.is_empty() { "none".into() } else { outline.imports.join("\n           ") };
        let size = outline.size;
        let digest = component.digest();
        line(format_args!("interface  {interface}\nsize       {size} bytes\ndigest     {digest}\nimports    {imports}"))
            .map(drop)
    }
}
