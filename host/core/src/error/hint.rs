//! Ways out of an error that a person takes differently on a command line and through the API.

/// Who reads a message.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub enum Audience {
    #[default]
    CommandLine,
    Api,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq, serde::Deserialize, serde::Serialize)]
pub enum Hint {
    /// Only a reset moves or repairs a task's progress.
    Reset,
    /// What the task has written cannot be built on.
    FullRefresh,
    /// A source that is read as appends was overwritten.
    RefreshAfterOverwrite,
    /// Nothing shows where in the source the target's rows end.
    ResetAfterGap,
    /// The source's history may have a gap.
    ConfirmSource,
    /// The target may have lost the task's rows.
    ConfirmTarget,
    /// The target no longer says where the task began.
    ResetStart,
    /// A reset would apply rows a second time.
    ConfirmReset,
    /// A first run would remove the target's rows.
    ConfirmReplace,
    /// Files that were applied have changed.
    ConfirmFiles,
    /// A database's log no longer has what the task needs.
    CopyAgain,
    MoreMemory,
    FewerSnapshots,
    DryRun,
    LastCommits,
    NameTask,
    SetVariable,
    SetSecret,
    /// An idempotency key was given for two different requests.
    NewKey,
    OtherScratchFolder,
    StartExecutor,
}

impl Hint {
    /// The words that follow a message, with the punctuation that joins them to it.
    pub fn words(self, audience: Audience) -> String {
        let either = |on_command_line, in_api| match audience {
            Audience::CommandLine => on_command_line,
            Audience::Api => in_api,
        };
        let reset = either("`serac reset`", "a reset of the task");
        let reset_to_recorded = either("`serac reset --to recorded`", "a reset to `recorded`");
        let refresh = either("`serac run --full-refresh`", "a run with `full_refresh`");
        let rebuild = format!("the target from all of the source with {refresh}");
        match self {
            Self::Reset => format!("; use {reset}"),
            Self::FullRefresh => format!(". Rebuild {rebuild}"),
            Self::RefreshAfterOverwrite => format!(". If the source was rebuilt, rebuild {rebuild}"),
            Self::ResetAfterGap => {
                format!(". Rebuild {rebuild}, or say where to go on from with {reset}")
            }
            Self::ConfirmSource => {
                let otherwise = Self::ResetAfterGap.words(audience);
                format!("; if it was not, confirm that with {reset_to_recorded}{otherwise}")
            }
            Self::ConfirmTarget => format!(
                ". If the table still has those rows, confirm that with {reset_to_recorded}. \
                 Otherwise rebuild {rebuild}, or say with {reset} where to go on from"
            ),
            Self::ResetStart => {
                let choices = either(
                    "`serac reset --to after_snapshot=ID`, or `--to now`",
                    "a reset to `after_snapshot=ID`, or to `now`",
                );
                format!(". Say where to go on from with {choices} to skip all so far")
            }
            Self::ConfirmReset => {
                let confirm = either("confirm with --yes", "set `confirm`");
                format!(". Use {refresh} to replace the target's rows, or {confirm} to keep them")
            }
            Self::ConfirmReplace => format!(". Empty it first, or agree with {refresh}"),
            Self::ConfirmFiles => format!(
                ". To apply its rows, give it a new name. To go on without them, confirm that with {reset_to_recorded}"
            ),
            Self::CopyAgain => {
                format!(". After {reset_to_recorded}, the next run copies the table again and applies the difference")
            }
            Self::MoreMemory => either("; raise the limit with --memory", "; choose compute with more memory").into(),
            Self::FewerSnapshots => either("; use --max-snapshots", "; set `max_snapshots`").into(),
            Self::DryRun => {
                format!("; to see what it would do, {}", either("run it with --dry-run", "start a dry run"))
            }
            Self::LastCommits => {
                either("; try the last commits with --last", "; try the last commits with `last`").into()
            }
            Self::NameTask => either("; name one of the tasks with --task", "; name one of the tasks in `task`").into(),
            Self::SetVariable => {
                either("; set it with --var, in [vars], or in SERAC_VAR_<NAME>", "; set it in `vars`").into()
            }
            Self::SetSecret => either("; set it in SERAC_SECRET_<NAME>", "; add it to the tenant's secrets").into(),
            Self::NewKey => "; give each request a key of its own".into(),
            Self::OtherScratchFolder => {
                either("; give the scheduler another --scratch", "; the operator must move that folder").into()
            }
            Self::StartExecutor => {
                either("; start one with `serac cluster executor`", "; the operator must start one").into()
            }
        }
    }
}
