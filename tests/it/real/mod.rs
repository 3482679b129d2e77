//! Tests with the real clients, as terminal windows against scripted models.

mod apart;
mod asking;
mod attaching;
pub mod blockers;
mod burst;
mod by_hand;
mod clock;
mod collisions;
mod connected;
mod context;
mod doctor;
mod habits;
mod handoff;
mod identity;
mod others;
mod over_http;
mod queue;
mod review;
mod setups;
mod transcripts;
mod turns;
mod typed;
mod waking;
mod windows;
mod without_tools;
mod work;

use crewline_rig::{Model, Request, Step, Window, WindowBuilder, World, computed, say, tool};
use serde_json::json;

use crate::support::{Crewline, world};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
    Gemini,
    Opencode,
    Pi,
    Qwen,
    Kilo,
    Copilot,
}

/// Declares a module that runs the test function `name(client)` once for each client. The clients
/// are Claude Code and Codex, unless a list is given first. Those after a `;` in the list are run only
/// by `scripts/test --all-clients`.
macro_rules! for_each_client {
    (@one $name:ident [$($test:ident: $client:ident),* $(; $($slow_test:ident: $slow:ident),*)?]) => {
        mod $name {
            $(
                #[test]
                fn $test() {
                    super::$name($crate::real::Client::$client);
                }
            )*
            $($(
                #[test]
                #[ignore = "run by scripts/test --all-clients"]
                fn $slow_test() {
                    super::$name($crate::real::Client::$slow);
                }
            )*)?
        }
    };
    ($clients:tt: $($name:ident),* $(,)?) => {$($crate::real::for_each_client!(@one $name $clients);)*};
    ($($name:ident),* $(,)?) => {$crate::real::for_each_client!([claude: Claude, codex: Codex]: $($name),*);};
}
pub(crate) use for_each_client;

impl Client {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Pi => "pi",
            Self::Qwen => "qwen",
            Self::Kilo => "kilo",
            Self::Copilot => "copilot",
        }
    }

    pub fn other(self) -> Self {
        if self == Self::Claude { Self::Codex } else { Self::Claude }
    }

    pub fn route(self) -> &'static str {
        if self == Self::Claude { "claude-inbox" } else { "codex-appserver" }
    }

    pub fn model(self, world: &World) -> Model {
        world.model_of(self.name())
    }

    pub fn window(self, world: &World) -> WindowBuilder<'_> {
        world.window_of(self.name())
    }

    pub fn unrestricted_window(self, world: &World) -> WindowBuilder<'_> {
        self.window(world).arg(match self {
            Self::Claude => "--dangerously-skip-permissions",
            Self::Codex => "--dangerously-bypass-approvals-and-sandbox",
            Self::Gemini | Self::Qwen | Self::Copilot => "--yolo",
            Self::Opencode | Self::Kilo => "--auto",
            // Pi never asks, so any flag will do.
            Self::Pi => "--offline",
        })
    }

    /// Opens a plain window, which joins by itself under the client's name.
    pub fn open(self, world: &World) -> Window {
        let window = self.window(world).open();
        world.wait_for_state(self.name(), "idle");
        window
    }
}

/// A world where `crewline install` has been run.
pub fn installed() -> World {
    install(world())
}

/// A world where Crewline has been installed to these clients alone.
pub fn installed_to(clients: &[Client]) -> World {
    let world = world();
    clients.iter().for_each(|client| drop(client.model(&world)));
    world.crewline(["install"]).args(clients.iter().map(|client| client.name())).run().ok();
    world
}

/// Makes a model fetch its mail when it gets a notice, and reply to a question with `answer`.
pub fn answer_notices(model: &Model, answer: &'static str) {
    let answers = computed(move |request| match &request.last_tool_json()["messages"][0] {
        mail if mail["needs_reply"] == true => {
            tool("reply", json!({ "id": mail["id"], "body": answer }))
        }
        _ => say("ok"),
    });
    model.when("Read it with Crewline's get_inbox tool", [tool("get_inbox", json!({})), answers]);
}

pub fn install(world: World) -> World {
    world.prepare_claude();
    world.prepare_codex();
    world.crewline(["install"]).run().ok();
    world
}

pub fn talk(to: &str, body: &str) -> Step {
    tool("talk", json!({ "to": to, "body": body }))
}

/// Answers the question in the wake that the model has just been shown.
pub fn reply(body: &'static str) -> Step {
    computed(move |request| tool("reply", json!({ "id": question_in(request), "body": body })))
}

pub fn question_in(request: &Request) -> String {
    let text = request.text();
    let (_, after) = text.rsplit_once("reply tool (id ").expect("a wake with a question");
    after.split([')', ',']).next().unwrap().to_owned()
}

/// Builds a prompt that puts `cue` past the part that `list_agents` shows. If the cue appeared in
/// that result, it would trigger the model's script again.
pub fn padded_prompt(cue: &str) -> String {
    format!("{} {cue}", "x".repeat(crewline_protocol::limits::ASKED_CHARS))
}
