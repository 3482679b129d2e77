//! The one error type: a stable code, a cause and a next step.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// An error as users and programs see it: `{error, message, hint}`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    #[serde(rename = "error")]
    pub code: Code,
    pub message: String,
    #[serde(default)]
    pub hint: String,
    /// The valid choices, if the caller named something unknown or ambiguous.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<String>,
}

impl Error {
    /// Creates an error with its code's default hint.
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), hint: code.hint().to_owned(), candidates: Vec::new() }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = hint.into();
        self
    }

    /// The error for a result that does not have the shape which this version expects.
    pub fn unreadable_answer(cause: serde_json::Error) -> Self {
        let cause = format!(
            "the hub or daemon is of another version, whose answer cannot be read ({cause})"
        );
        Self::new(Code::ProtocolMismatch, cause)
    }

    /// An error caused by a bug in Crewline.
    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::new(Code::Internal, cause.to_string())
    }

    /// The error for an operation that a confined turn may not call.
    pub fn confined(op: crate::ops::OpName) -> Self {
        Self::new(
            Code::Forbidden,
            format!(
                "a turn on another owner's mail may only read and answer, with no \
                 attachment, and this is `{op}`"
            ),
        )
        .hint("Answer with reply, in text alone.")
    }

    /// Whether this device has lost access to the hub, as opposed to the hub refusing one call.
    pub fn is_hub_access_lost(&self) -> bool {
        matches!(self.code, Code::HubUnreachable | Code::DeviceRevoked)
    }

    /// Whether the hub or its database is unreachable, out of space or overloaded.
    pub fn is_outage(&self) -> bool {
        self.code.class() == Class::Unavailable || self.code == Code::RateLimited
    }

    /// Whether the same call may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self.code.class(), Class::Unavailable | Class::TimedOut | Class::TooManyRequests)
            || matches!(self.code, Code::Internal | Code::FileError)
    }

    /// An error for a failed file operation, worded as "cannot DOING PATH: CAUSE".
    pub fn file(doing: &str, path: &std::path::Path, cause: impl fmt::Display) -> Self {
        Self::new(Code::FileError, format!("cannot {doing} {}: {cause}", path.display()))
    }

    pub fn credential_file_too_large(path: &std::path::Path) -> Self {
        Self::new(Code::TooLarge, format!("{} is over 1 MiB", path.display()))
            .hint("No token, key or file of certificates is that large. Check the path.")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.message, self.code.as_str())
    }
}

impl std::error::Error for Error {}

/// The broad kind of an error, which decides its HTTP status and exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Usage,
    Unauthorized,
    Forbidden,
    NotFound,
    WrongMethod,
    TimedOut,
    Conflict,
    TooLarge,
    TooManyRequests,
    Unavailable,
    Failed,
}

impl Class {
    pub const fn http_status(self) -> u16 {
        match self {
            Self::Usage => 400,
            Self::Unauthorized => 401,
            Self::Forbidden => 403,
            Self::NotFound => 404,
            Self::WrongMethod => 405,
            Self::TimedOut => 408,
            Self::Conflict => 409,
            Self::TooLarge => 413,
            Self::TooManyRequests => 429,
            Self::Unavailable => 503,
            Self::Failed => 500,
        }
    }

    pub const fn exit_code(self) -> u8 {
        match self {
            Self::Usage | Self::WrongMethod => 2,
            Self::NotFound => 3,
            Self::TimedOut => 4,
            Self::Conflict | Self::TooManyRequests => 5,
            _ => 1,
        }
    }
}

macro_rules! codes {
    ($($variant:ident $word:literal $class:ident $hint:literal;)*) => {
        /// Stable error codes. Programs match on them, so one is never renamed or removed.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Code {
            $(#[serde(rename = $word)] $variant,)*
            /// A code from a newer Crewline than this one.
            #[serde(rename = "failed", other)]
            Unrecognised,
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word,)* Self::Unrecognised => "failed" }
            }

            pub const fn class(self) -> Class {
                match self { $(Self::$variant => Class::$class,)* Self::Unrecognised => Class::Failed }
            }

            /// The default hint, used when the code that raises the error gives no better one.
            pub const fn hint(self) -> &'static str {
                match self { $(Self::$variant => $hint,)* Self::Unrecognised => "Upgrade Crewline." }
            }
        }
    };
}

codes! {
    Usage "usage" Usage "Run the command with --help.";
    InvalidJson "invalid_json" Usage "Send one JSON object.";
    InvalidUtf8 "invalid_utf8" Usage "Save or convert the text as UTF-8.";
    InvalidInput "invalid_input" Usage "Correct the input and try again.";
    InvalidName "invalid_name" Usage "Use up to 64 letters, digits, '_' and '-'.";
    InvalidConfig "invalid_config" Usage "`crewline config show` lists the settings.";
    AttachmentRefused "attachment_refused" Usage "Attach `diff`, `diff:REF`, or a text file in your checkout that Git does not ignore.";
    TalkToSelf "talk_to_self" Usage "Ask another agent, or leave yourself a note with `send`.";
    UnknownClient "unknown_client" Usage "Name a client that `crewline install --help` lists.";
    ThreadIdRequired "thread_id_required" Usage "Call again with your own thread as `thread_id`; a command in it sees CODEX_THREAD_ID.";
    MissingAuthToken "missing_auth_token" Usage "Set that variable, and start the daemon by hand: `crewline daemon`.";
    NoReadOnlyMode "no_read_only_mode" Usage "Pass --write if it may edit files, or choose another client.";
    AccountUnclear "account_unclear" Usage "Open the client in that folder, and sign in or choose its model there.";
    CannotRestrict "cannot_restrict" Usage "Change the setting named in the error, or choose another client.";
    ClientFailed "client_failed" Failed "Run the client by hand in that folder, to see what is wrong.";
    CannotConfine "cannot_confine" Usage "Use Claude Code or Codex, in a folder that holds only what the sender may read.";
    NotARepository "not_a_repository" Usage "Run it in a Git repository that has a commit, or leave out the worktree.";
    TlsRequired "tls_required" Usage "Use TLS, or a tunnel to loopback. docs/guides/sharing.md shows both.";
    AuthorizationPending "authorization_pending" Usage "Poll again after the interval.";
    SlowDown "slow_down" Usage "Add five seconds to the interval.";
    AccessDenied "access_denied" Usage "Ask the hub's administrator, and run `crewline start` again.";
    ExpiredToken "expired_token" Usage "Run `crewline start` again for a new code.";
    InvalidGrant "invalid_grant" Usage "Run `crewline start` again for a new code.";
    InvalidRequest "invalid_request" Usage "Send the form that RFC 8628 describes.";
    UnsupportedGrantType "unsupported_grant_type" Usage "Use the device code grant of RFC 8628.";
    WrongMethod "wrong_method" WrongMethod "Call operations with POST, and /health with GET.";
    TooLarge "too_large" TooLarge "Put the text in a file and send its path.";
    Unauthorized "unauthorized" Unauthorized "Send `Authorization: Bearer TOKEN`; `crewline token NAME` makes a token.";
    DeviceRevoked "device_revoked" Unauthorized "Pair this device again: `crewline device leave`, and then `crewline start`.";
    RateLimited "rate_limited" TooManyRequests "Wait a moment, and try again.";
    ForeignRefused "foreign_refused" Forbidden "Its owner can opt in, with --include-cross-owner.";
    InvalidToken "invalid_token" Forbidden "Use the token that open_channel gave with this channel.";
    Throttled "throttled" TooManyRequests "Put this in your next report. If it is urgent, report it again in 2 s.";
    Forbidden "forbidden" Forbidden "Ask the owner to do this from their own shell.";
    ForbiddenHost "forbidden_host" Forbidden "Address the daemon as 127.0.0.1 or localhost.";
    ForbiddenOrigin "forbidden_origin" Forbidden "Call from a program, not from another site's page.";
    UnknownCaller "unknown_caller" Forbidden "Run it from a fresh shell, or set CREWLINE_TOKEN to an agent's token.";
    NotRegistered "not_registered" Forbidden "Call register_agent with a name for yourself, then try again.";
    NotAMember "not_a_member" Forbidden "Write to its agents as `team/name`, or join it: register_agent with `team`.";
    ServerNotAllowed "server_not_allowed" Forbidden "The owner can allow it: `crewline config set codexServers 'URL VARIABLE'`.";
    SpawnLimit "spawn_limit" Forbidden "Do it yourself, or ask the owner to raise the limit.";
    NotHeadless "not_headless" NotFound "`crewline list` shows which agents are headless.";
    UnknownOperation "unknown_operation" NotFound "docs/reference/operations.md lists the operations. After an upgrade, run `crewline daemon stop`.";
    UnknownRecipient "unknown_recipient" NotFound "`crewline list` or list_agents shows who is here.";
    UnknownMessage "unknown_message" NotFound "Copy the id from the message or from `crewline log`.";
    UnknownApproval "unknown_approval" NotFound "It may have been decided already. `crewline approve` lists what waits.";
    UnknownOwner "unknown_owner" NotFound "`crewline owner list` on the hub shows the owners.";
    UnknownDevice "unknown_device" NotFound "`crewline device list` shows your devices.";
    UnknownToken "unknown_token" NotFound "`crewline token --list` shows the ids.";
    UnknownCode "unknown_code" NotFound "Check the code. Codes are single-use and expire, so you may need a new one.";
    UnknownBinding "unknown_binding" NotFound "`crewline status` shows this machine's bindings.";
    NotPaired "not_paired" NotFound "Pair this machine with `crewline start --hub URL --agent NAME`.";
    UnknownTask "unknown_task" NotFound "`crewline task list` or task_list shows the ids.";
    NoReadyTask "no_ready_task" NotFound "Do not poll: a task that is assigned to you wakes you.";
    UnknownTeam "unknown_team" NotFound "Omit the team to use this folder's team.";
    UnknownSession "unknown_session" NotFound "Send `initialize` again, without an Mcp-Session-Id.";
    NoSeat "no_seat" NotFound "Run it inside a client or a tmux pane, or start a client with CREWLINE_NAME set.";
    UnknownPane "unknown_pane" NotFound "`crewline team panes` lists the panes.";
    UnknownChannel "unknown_channel" NotFound "Use the channel_session_id that a running `crewline mcp --channel` announced.";
    NoLoadedThreads "no_loaded_threads" NotFound "Open a window on that app-server first: `codex --remote URL`.";
    NothingToMigrate "nothing_to_migrate" NotFound "Run it in the folder that has tmux-team.json, or inside the tmux server that tmux-team used.";
    ClientNotFound "client_not_found" NotFound "Install a client, or name one: `crewline install claude`.";
    NameTaken "name_taken" Conflict "Choose another name.";
    AlreadyClaimed "already_claimed" Conflict "Claim another task instead.";
    DependenciesPending "dependencies_pending" Conflict "Claim another task. The author of a failed dependency can retry it with `crewline task edit`.";
    DependencyCycle "dependency_cycle" Conflict "Leave that dependency out.";
    Changed "changed" Conflict "It changed after you read it. Reload it, and then decide.";
    StaleLease "stale_lease" Conflict "Stop work on it. If it is open, claim it again.";
    PaneTaken "pane_taken" Conflict "The owner can free it with `crewline rm NAME`.";
    ThreadTaken "thread_taken" Conflict "Register from that thread itself, or write to the agent that has it.";
    NotWoken "not_woken" Conflict "The mail is kept. `crewline list` shows why the agent is not being woken.";
    StateInUse "state_in_use" Conflict "Stop the other process that uses it, or give another --state.";
    StateMismatch "state_mismatch" Conflict "Give another --state, or leave it out.";
    BranchExists "branch_exists" Conflict "Choose another name, or merge and delete that branch.";
    AlreadyLanding "already_landing" Conflict "Follow it with `crewline work --watch`, or end it with `crewline work --stop`.";
    NoWorktree "no_worktree" Conflict "Start the agent with `spawn --write --worktree`, or open its window in a worktree.";
    NoTranscript "no_transcript" NotFound "Run it on that agent's machine, after the agent has had a turn.";
    NoSnapshot "no_snapshot" NotFound "`crewline restore --list`, in that checkout, shows what is kept.";
    NewerEdits "newer_edits" Conflict "Name only the other files, or overwrite these with --force, which can be undone.";
    CannotHandOff "cannot_hand_off" Conflict "Name a client, such as codex, to have a new agent take the work.";
    NoCheck "no_check" Conflict "The owner sets `check` in .crewline.toml, as with `crewline project init`, or gives --check CMD or --no-check.";
    LandingBlocked "landing_blocked" Conflict "Fix the cause, and run it again.";
    UnsavedWork "unsaved_work" Conflict "Commit and merge the work, or discard it with --force.";
    KeyReused "key_reused" Conflict "Use a new key for new input.";
    MailboxFull "mailbox_full" Conflict "Try again when the recipient has read its mail.";
    ForeignEntry "foreign_entry" Conflict "Rename or remove it, then install again.";
    DatabaseInUse "database_in_use" Conflict "Give --db a new file or an empty PostgreSQL database, or move the file aside with its -wal and -shm.";
    DaemonRunning "daemon_running" Conflict "Stop it with `crewline daemon stop`.";
    AlreadyPaired "already_paired" Conflict "Unpair with `crewline device leave`, or use another CREWLINE_HOME.";
    PortInUse "port_in_use" Conflict "Choose another with --port; 0 picks a free one.";
    DaemonUnavailable "daemon_unavailable" Unavailable "Read daemon.log in the Crewline home, or run `crewline daemon` to see why.";
    DaemonStopped "daemon_stopped" Unavailable "Nothing was lost. The next call starts it again.";
    DaemonRestarting "daemon_restarting" Unavailable "Try again.";
    HubUnreachable "hub_unreachable" Unavailable "Check that it runs, and that any tunnel to it is up. `crewline status` shows which hub is in use.";
    WakeDropped "wake_dropped" Unavailable "Nothing was run, and the mail is kept. `crewline doctor` checks the clock and the key.";
    ProtocolMismatch "protocol_mismatch" Failed "Upgrade whichever of the two is older, and restart its daemon.";
    SandboxDenied "sandbox_denied" Unavailable "Use Crewline's MCP tools, which run outside the sandbox.";
    StorageFailed "storage_failed" Unavailable "Nothing was accepted. Free disk space or repair the database, then try again.";
    DatabaseUnreachable "database_unreachable" Unavailable "Try again once PostgreSQL is back.";
    DatabaseRefused "database_refused" Unavailable "Check the database's URL, its user and that user's rights.";
    TmuxUnavailable "tmux_unavailable" Unavailable "Start tmux. For a server other than the default, run this inside it.";
    CodexConnectFailed "codex_connect_failed" Unavailable "Check `ws_url`, that `codex app-server --listen` runs there, and its token.";
    CodexInitializeFailed "codex_initialize_failed" Unavailable "Check that `ws_url` is a Codex app-server, and upgrade it.";
    CodexResumeFailed "codex_resume_failed" Unavailable "Check `thread_id`, and that its window is open on that app-server.";
    CodexTurnStartFailed "codex_turn_start_failed" Unavailable "Look at the thread's window, and try again.";
    RegistryUnreachable "registry_unreachable" Unavailable "Try again later, or name a mirror with --registry.";
    PackageMismatch "package_mismatch" Failed "Do not upgrade from that registry. Check the project's repository for advice.";
    SchemaTooNew "schema_too_new" Failed "Upgrade Crewline. The database was not changed.";
    NotADatabase "not_a_database" Failed "Point --db at a Crewline database or a new file. This one was not changed.";
    ProjectUntrusted "project_untrusted" Conflict "The owner reads it with `crewline project`, and accepts it with `crewline project trust`.";
    SetupFailed "setup_failed" Failed "Fix the cause, or `setup` in .crewline.toml, and try again.";
    NoSandbox "no_sandbox" Failed "`crewline doctor` says how to get one. To do without, set `sandbox = false` in .crewline.toml.";
    CheckFailed "check_failed" Failed "Read its output. If it needs more than the sandbox allows, see docs/guides/project.md.";
    GitFailed "git_failed" Failed "See whether `git status` works in that folder.";
    FileError "file_error" Failed "Check the path, its permissions and the free space.";
    Internal "internal" Failed "Please report this, with daemon.log from the Crewline home.";
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_error_code_keeps_its_message() {
        let error: Error = serde_json::from_str(r#"{"error":"new_code","message":"m"}"#).unwrap();
        assert_eq!((error.code, error.message.as_str()), (Code::Unrecognised, "m"));
    }
}
