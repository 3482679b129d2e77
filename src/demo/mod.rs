//! The demo's agents. Each is an ordinary runner whose turns run a script instead of a client.

mod story;

use std::cell::{Cell, RefCell};
use std::time::Duration;

use crewline_protocol::ops::{OpName, Turn};
use crewline_protocol::{Code, DeviceId, Error, Result};
use serde_json::{Value, json};

use crate::client::{Client, typed};

pub const TEAM: &str = "demo";
/// The folder shown for the agents. Nothing runs there.
const FOLDER: &str = "/demo/uploader";
const REMARK: &str = "Scripted: no model is running";
/// The delay between the steps of a turn, so that a viewer can follow them.
const STEP_DELAY: Duration = Duration::from_millis(600);

pub struct Crew {
    owner: Client,
    agents: Vec<(&'static str, Client)>,
    /// The channel that the planner has opened, with its token.
    channel: RefCell<Value>,
}

/// One turn of a scripted agent.
struct ScriptedTurn<'a> {
    crew: &'a Crew,
    turn: &'a Turn,
    runner: &'a Client,
    agent: Client,
    output: RefCell<String>,
    steps: Cell<i64>,
}

async fn call(client: &Client, op: OpName, input: Value) -> Result<Value> {
    Ok(client.call_raw(op, input).await?.output)
}

fn with_token(client: &Client, token: &str) -> Client {
    let mut client = client.clone();
    client.context.token = Some(token.to_owned());
    client
}

impl Crew {
    pub async fn gather(owner: &Client) -> Result<Self> {
        let mut agents = Vec::new();
        for (name, role) in story::CAST {
            let opening = json!({
                "name": name, "holder": name, "device": DeviceId(1), "client": "custom",
                "mode": "read-only", "cwd": FOLDER,
            });
            let run = call(owner, OpName::OpenRun, opening).await?;
            call(
                owner,
                OpName::RegisterAgent,
                json!({ "name": name, "role": role, "remark": REMARK }),
            )
            .await?;
            agents.push((name, with_token(owner, run["token"].as_str().unwrap_or_default())));
        }
        Ok(Self { owner: owner.clone(), agents, channel: RefCell::default() })
    }

    /// Runs the agents. Returns only on an error.
    pub async fn play(&self) -> Result<()> {
        story::begin(&self.owner).await?;
        let serve = |index: usize| self.serve(&self.agents[index].1);
        tokio::try_join!(serve(0), serve(1), serve(2)).map(drop)
    }

    async fn serve(&self, runner: &Client) -> Result<()> {
        let mut held = Value::Null;
        loop {
            let mut taken =
                call(runner, OpName::TakeTurn, json!({ "wait_s": 25, "held": held })).await?;
            held = taken["held"].take();
            let Some(turn) = typed::<Option<Turn>>(&taken["turn"])? else { continue };
            let (agent, (output, steps)) = (with_token(runner, &turn.token), Default::default());
            let playing = ScriptedTurn { crew: self, turn: &turn, runner, agent, output, steps };
            let (ending, last_message, problem) = tokio::select! {
                played = story::turn(&playing) => match played {
                    Ok(last_message) => ("completed", Some(last_message), None),
                    Err(error) => ("failed", None, Some(error.message)),
                },
                stopped = playing.wait_for_stop() => stopped.map(|()| ("interrupted", None, None))?,
            };
            playing.report_usage().await?;
            let ended = json!({
                "turn": turn.id, "ending": ending, "messages": [], "conversation": "scripted",
                "last_message": last_message, "problem": problem, "output": playing.output.take(),
            });
            call(runner, OpName::EndTurn, ended).await?;
        }
    }
}

impl ScriptedTurn<'_> {
    async fn call(&self, op: OpName, input: Value) -> Result<Value> {
        call(&self.agent, op, input).await
    }

    /// Adds a line to the turn's output, and then pauses.
    async fn step(&self, line: &str) -> Result<()> {
        *self.output.borrow_mut() += &format!("[scripted] {line}\n");
        self.steps.set(self.steps.get() + 1);
        let note = json!({ "turn": self.turn.id, "conversation": "scripted", "output": *self.output.borrow() });
        call(self.runner, OpName::NoteTurn, note).await?;
        tokio::time::sleep(STEP_DELAY).await;
        Ok(())
    }

    async fn report(&self, kind: &str, summary: &str) -> Result<()> {
        let mut report = self.crew.channel.borrow().clone();
        (report["worker"], report["kind"], report["summary"]) =
            (json!(self.turn.name), json!(kind), json!(summary));
        match self.call(OpName::Report, report).await {
            Err(Error { code: Code::Throttled, .. }) => Ok(()),
            reported => reported.map(drop),
        }
    }

    async fn wait_for_stop(&self) -> Result<()> {
        let waiting = json!({ "turn": self.turn.id, "wait_s": 25 });
        while call(self.runner, OpName::AwaitStop, waiting.clone()).await?["stop"] != true {}
        Ok(())
    }

    /// Reports made-up token counts, under the model name `scripted`.
    async fn report_usage(&self) -> Result<()> {
        let (id, steps) = (self.turn.id, self.steps.get());
        let used = json!({
            "event_id": id, "conversation": "scripted", "model": "scripted", "cumulative": false,
            "input_tokens": 3200 * steps, "output_tokens": 400 * steps,
        });
        call(self.runner, OpName::ReportUsage, used).await.map(drop)
    }
}
