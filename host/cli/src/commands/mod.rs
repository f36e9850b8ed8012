mod build;
mod bundle;
mod cluster;
mod component;
mod demo;
mod deploy;
mod drop_slot;
mod erase;
mod http;
mod inspect;
mod lambda;
mod load;
mod maintain;
mod mirror;
mod new;
mod rejects;
mod reset;
mod run;
mod secret;
mod serve;
mod shell;
mod sql;
mod status;
mod tenant;
mod test;
mod token;
mod usage;
mod validate;
mod workload;

use std::process::ExitCode;

use clap::{CommandFactory, Subcommand};
use serac_core::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Show the main job, on a scratch lake
    Demo,
    /// Run SQL statements, or start a shell
    Sql(sql::Arguments),
    /// Append CSV, JSON Lines, Parquet or Arrow files to a table, which is created if need be
    Load(load::Arguments),
    /// Mirror PostgreSQL tables: write a workload that does so, and run it
    Mirror(mirror::Arguments),
    /// Apply what is new to each task's target
    Run(run::Arguments),
    /// Check a workload against its tables, and write nothing
    Validate(validate::Arguments),
    /// Show how far each task has read
    Status(status::Arguments),
    /// Move a task's progress on purpose
    Reset(reset::Arguments),
    /// Work with the rows that a task has rejected
    Rejects(rejects::Arguments),
    /// Compact tables, expire their old snapshots and remove their orphan files
    Maintain(maintain::Arguments),
    /// Remove rows from a table and from all of its history
    Erase(erase::Arguments),
    /// Drop the replication slot that a workload has in PostgreSQL
    DropSlot(drop_slot::Arguments),
    /// Start a task from a template
    New(new::Arguments),
    /// Build a task's component, and print its path
    Build(build::Arguments),
    /// Build a task, and run its test cases in the sandbox
    Test(test::Arguments),
    /// Show a component's interface version, imports and size
    Inspect(inspect::Arguments),
    /// Pack this program, a workload and its compiled components into a folder or a zip
    Bundle(bundle::Arguments),
    /// Run a workload for each invocation of an AWS Lambda function
    Lambda(lambda::Arguments),
    /// Run a workload, or append the body to a table, for each POST request, as on Cloud Run or Knative
    Http(http::Arguments),
    /// Start a scheduler or an executor, for writes that outgrow a machine
    Cluster(cluster::Arguments),
    /// Start the server: its API, scheduler and console
    Serve(serve::Arguments),
    /// Put a workload and its components on a server
    Deploy(deploy::Arguments),
    /// Manage a server's workloads and runs
    Workload(workload::Arguments),
    /// Manage a server's components
    Component(component::Arguments),
    /// Manage a tenant's secrets on a server
    Secret(secret::Arguments),
    /// Manage a server's tenants
    Tenant(tenant::Arguments),
    /// Manage a server's tokens
    Token(token::Arguments),
    /// Print what each tenant used on each day, as CSV
    Usage(usage::Arguments),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    #[command(name = serac_server::WORK_COMMAND, hide = true)]
    Work,
    #[command(name = crate::home::COMPILE_COMMAND, hide = true)]
    Compile,
}

impl Command {
    pub async fn run(self) -> Result<ExitCode> {
        let has_passed = match self {
            Self::Demo => demo::run().await.map(|()| true),
            Self::Sql(arguments) => arguments.run().await.map(|()| true),
            Self::Load(arguments) => arguments.run().await.map(|()| true),
            Self::Mirror(arguments) => arguments.run().await,
            Self::DropSlot(arguments) => arguments.run().await.map(|()| true),
            Self::Run(arguments) => arguments.run().await,
            Self::Validate(arguments) => arguments.run().await,
            Self::Status(arguments) => arguments.run().await,
            Self::Reset(arguments) => arguments.run().await.map(|()| true),
            Self::Rejects(arguments) => arguments.run().await,
            Self::Maintain(arguments) => arguments.run().await.map(|()| true),
            Self::Erase(arguments) => arguments.run().await.map(|()| true),
            Self::New(arguments) => arguments.run().map(|()| true),
            Self::Build(arguments) => arguments.run().map(|()| true),
            Self::Test(arguments) => arguments.run().await,
            Self::Inspect(arguments) => arguments.run().map(|()| true),
            Self::Serve(arguments) => arguments.run().await.map(|()| true),
            Self::Cluster(arguments) => arguments.run().await.map(|()| true),
            Self::Deploy(arguments) => arguments.run().await.map(|()| true),
            Self::Workload(arguments) => arguments.run().await.map(|()| true),
            Self::Component(arguments) => arguments.run().await.map(|()| true),
            Self::Secret(arguments) => arguments.run().await.map(|()| true),
            Self::Tenant(arguments) => arguments.run().await.map(|()| true),
            Self::Token(arguments) => arguments.run().await.map(|()| true),
            Self::Usage(arguments) => arguments.run().await.map(|()| true),
            Self::Bundle(arguments) => arguments.run().await.map(|()| true),
            Self::Lambda(arguments) => arguments.run().await.map(|()| true),
            Self::Http(arguments) => arguments.run().await.map(|()| true),
            Self::Completions { shell } => completions(shell).map(|()| true),
            Self::Work => serac_worker::work(crate::home::compiler()?).await.map(|()| true),
            Self::Compile => return Ok(serac_sandbox::serve_compilation()),
        };
        Ok(if has_passed? { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    // The generator would offer hidden commands too.
    let all = crate::Cli::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("serac").version(env!("CARGO_PKG_VERSION")).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "serac", &mut script);
    crate::output::line(String::from_utf8_lossy(&script).trim_end()).map(drop)
}
