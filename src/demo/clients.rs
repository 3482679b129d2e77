//! The demo's three clients, whose turns run [a script](super::story) inside the demo's daemon.

use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::{
    ApprovalStatus, ClientAccount, FailureCause, PermissionRequest, SubmitReview,
};
use crewline_protocol::{ClientProfile, Error, Result};
use crewline_station::client::Client;
use crewline_station::client::headless::Binding;
use crewline_station::client::headless::adapter::{Adapter, Driver, LaunchContext, TurnInput};
use crewline_station::client::headless::approvals::Approvals;
use crewline_station::client::headless::environment::TOKEN_VAR;
use crewline_station::client::headless::turn_log::{TokenUsage, text};
use crewline_station::client::transcript::{
    Item, Row, TranscriptFormat, TranscriptSource, time_in,
};
use crewline_station::link::wire::Via;
use crewline_station::sys::files::read_optional;
use crewline_station::sys::process::Vars;
use serde_json::{Value, json};

use super::{shop, story};

pub const ALL: [&Client; 3] = [&ALPHA, &BETA, &GAMMA];
const ALPHA: Client = scripted("alpha", "The scripted client alpha");
const BETA: Client = scripted("beta", "The scripted client beta");
pub(super) const GAMMA: Client = scripted("gamma", "The scripted client gamma");

/// The pause before each step of a turn, so that a viewer can follow them.
const STEP_DELAY: Duration = Duration::from_millis(700);

/// The folder of the conversations' files.
static TRANSCRIPTS: OnceLock<PathBuf> = OnceLock::new();

/// Adds the clients to this process's registry.
pub fn register(transcripts: PathBuf) {
    TRANSCRIPTS.get_or_init(|| transcripts);
    crewline_station::clients::register(&ALL);
}

const fn scripted(id: &'static str, title: &'static str) -> Client {
    Client {
        headless: Some(Adapter {
            always_writes: None,
            can_confine: false,
            runs_elsewhere: false,
            project_files: &[],
            approvals: Approvals::WithReasons,
            driver: &Script,
        }),
        transcript: Some(TranscriptFormat {
            location_vars: &[],
            source: TranscriptSource::Lines(|_, id| transcript_path(id)),
            parse: parse_row,
            plan_tools: &[],
            resume_arg: "",
        }),
        ..Client::new(ClientProfile::new(id, title))
    }
}

fn transcript_path(conversation: &str) -> Option<PathBuf> {
    Some(TRANSCRIPTS.get()?.join(format!("{conversation}.jsonl")))
}

fn parse_row(row: &Value) -> Row {
    let content = text(&row["text"]).to_owned();
    let item = match text(&row["kind"]) {
        "input" => Item::Input(content),
        "answer" => Item::Answer(content),
        "error" => Item::Error(content),
        tool => Item::Call { tool: tool.into(), input: content.into() },
    };
    Row { at: time_in(&row["at"]), items: vec![item], ..Row::default() }
}

struct Script;

#[async_trait]
impl Driver for Script {
    /// No program is started, but the runner checks that there is one.
    fn program(&self) -> Option<&str> {
        Some("sh")
    }

    fn account_vars(&self, _: &Binding, _: &Vars) -> Vec<String> {
        Vec::new()
    }

    async fn account(&self, _: &LaunchContext) -> Result<ClientAccount> {
        Ok(ClientAccount { model: Some("scripted".into()), ..ClientAccount::default() })
    }

    async fn run_turn(&self, context: &LaunchContext, input: &TurnInput) -> Result<()> {
        let new = || format!("{:x}", fastrand::u64(..));
        let conversation = context.conversation.clone().unwrap_or_else(new);
        let path = transcript_path(&conversation).ok_or_else(|| Error::internal("no folder"))?;
        context.log().conversation = Some(conversation);
        let turn = Turn { context, prompt: &input.prompt, path };
        turn.record("input", turn.prompt)?;
        if let Some(answer) = story::play(&turn).await? {
            turn.say(answer).await?;
            context.log().has_succeeded = true;
        }
        Ok(())
    }

    async fn check(&self, _: &LaunchContext, _: &TurnInput) -> Result<()> {
        Ok(())
    }
}

/// What a script can do during one turn.
pub(super) struct Turn<'a> {
    pub context: &'a LaunchContext,
    pub prompt: &'a str,
    /// The conversation's transcript.
    path: PathBuf,
}

impl Turn<'_> {
    /// The whole conversation so far, this turn's prompt included.
    pub fn history(&self) -> Result<String> {
        Ok(read_optional(&self.path)?.unwrap_or_default())
    }

    pub async fn say(&self, words: &str) -> Result<()> {
        self.step("answer", words).await?;
        self.context.log().said(words);
        Ok(())
    }

    pub fn read(&self, file: &str) -> Result<String> {
        Ok(read_optional(&self.context.binding.cwd.join(file))?.unwrap_or_default())
    }

    pub async fn write(&self, file: &str, content: &str) -> Result<()> {
        self.call("edit", file).await?;
        shop::write(&self.context.binding.cwd.join(file), content)
    }

    pub async fn replace(&self, file: &str, old: &str, new: &str) -> Result<()> {
        self.write(file, &self.read(file)?.replace(old, new)).await
    }

    /// Asks the owner whether a command may run. It is not run either way.
    pub async fn may_run(&self, command: &str, reason: &str) -> Result<bool> {
        self.call("shell", command).await?;
        let request = PermissionRequest {
            tool: "shell".into(),
            command: Some(command.into()),
            reason: Some(reason.into()),
            ..PermissionRequest::default()
        };
        let decision = self.context.ask(request, std::future::pending(), |_, _| Ok(())).await;
        Ok(decision.status == ApprovalStatus::Approved)
    }

    pub async fn submit(&self, review: SubmitReview) -> Result<()> {
        self.call("submit_review", &review.verdict).await?;
        let mut agent =
            crate::client::Client::new(self.context.home.clone(), Via::Command, None, None, None)?;
        agent.context.token = self.context.vars.get(TOKEN_VAR).cloned();
        agent.call(review).await.map(drop)
    }

    pub async fn hit_usage_limit(&self) -> Result<()> {
        const ERROR: &str = "You have reached your usage limit.";
        self.step("error", ERROR).await?;
        let mut log = self.context.log();
        log.blocker = Some(FailureCause::UsageLimit.into());
        log.failed(ERROR);
        Ok(())
    }

    async fn call(&self, tool: &str, input: &str) -> Result<()> {
        self.step(tool, input).await?;
        let mut log = self.context.log();
        log.called(tool, &input.into());
        log.tool_worked();
        Ok(())
    }

    /// Pauses, and records a step with made-up usage under the model name `scripted`.
    async fn step(&self, kind: &str, content: &str) -> Result<()> {
        self.context.note_progress();
        tokio::time::sleep(STEP_DELAY).await;
        self.context.log().add_usage(TokenUsage {
            model: Some("scripted".into()),
            input: Some(9_200),
            output: Some(400),
            cost: Some(0.03),
            ..TokenUsage::default()
        });
        self.record(kind, content)
    }

    fn record(&self, kind: &str, content: &str) -> Result<()> {
        let row = json!({ "at": jiff::Timestamp::now(), "kind": kind, "text": content });
        let file = std::fs::File::options().create(true).append(true).open(&self.path);
        file.and_then(|mut file| file.write_all(format!("{row}\n").as_bytes()))
            .map_err(|cause| Error::file("write", &self.path, cause))
    }
}
