//! Tests with real Claude Code and real Codex, as terminal windows against scripted models.

mod apart;
mod asking;
mod context;
mod doctor;
mod identity;
mod over_http;
mod queue;
mod review;
mod turns;
mod waking;
mod windows;

use crewline_rig::{Model, Request, Step, Window, WindowBuilder, World, computed, tool};
use serde_json::json;

use crate::support::{Crewline, world};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Client {
    Claude,
    Codex,
}

/// Declares a module with the test `name(client)` for each client.
macro_rules! for_each_client {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[test]
            fn claude() {
                super::$name($crate::real::Client::Claude);
            }

            #[test]
            fn codex() {
                super::$name($crate::real::Client::Codex);
            }
        }
    )*};
}
use for_each_client;

impl Client {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
        }
    }

    pub fn other(self) -> Self {
        if self == Self::Claude { Self::Codex } else { Self::Claude }
    }

    pub fn route(self) -> &'static str {
        if self == Self::Claude { "claude-inbox" } else { "codex-appserver" }
    }

    pub fn model(self, world: &World) -> Model {
        if self == Self::Claude { world.claude_model() } else { world.codex_model() }
    }

    pub fn window(self, world: &World) -> WindowBuilder<'_> {
        if self == Self::Claude { world.claude() } else { world.codex() }
    }

    pub fn unrestricted_window(self, world: &World) -> WindowBuilder<'_> {
        self.window(world).arg(match self {
            Self::Claude => "--dangerously-skip-permissions",
            Self::Codex => "--dangerously-bypass-approvals-and-sandbox",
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

/// A prompt whose `cue` comes too late to show in `list_agents`, where it would play again.
pub fn unlisted(cue: &str) -> String {
    format!("{} {cue}", "x".repeat(crewline_protocol::limits::ASKED_CHARS))
}
