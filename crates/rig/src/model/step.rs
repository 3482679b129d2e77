//! What a scripted model can do in answer to one request.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::Value;

use crate::{Request, eventually, lock};

/// One response of a scripted model.
#[must_use]
#[derive(Clone)]
pub struct Step(Kind);

#[derive(Clone)]
enum Kind {
    Fixed(Action),
    Computed(Arc<dyn Fn(&Request) -> Step + Send + Sync>),
    Held(Gate, Box<Step>),
}

#[derive(Clone)]
pub(super) enum Action {
    Say(String),
    Tool(String, Value),
    Native(String, Value),
    Shell(String),
    BackgroundShell(String),
    NeedsApproval(String),
    Fail(u16),
}

/// Answers with text, which ends the turn.
pub fn say(text: impl Into<String>) -> Step {
    Step(Kind::Fixed(Action::Say(text.into())))
}

/// Calls one of Crewline's MCP tools.
pub fn tool(name: &str, args: Value) -> Step {
    Step(Kind::Fixed(Action::Tool(name.into(), args)))
}

/// Calls one of the client's own tools. For Codex, `name` may be `namespace.name`, and a string is
/// the input of a tool that takes free text, such as `apply_patch`.
pub fn native(name: &str, input: Value) -> Step {
    Step(Kind::Fixed(Action::Native(name.into(), input)))
}

/// Runs a command with no dialog. Codex runs it in whatever sandbox it was started with.
pub fn shell(command: impl Into<String>) -> Step {
    Step(Kind::Fixed(Action::Shell(command.into())))
}

/// Starts a command that keeps running after the turn ends.
pub fn background_shell(command: impl Into<String>) -> Step {
    Step(Kind::Fixed(Action::BackgroundShell(command.into())))
}

/// Asks to run a command in a way that raises the client's permission dialog.
pub fn needs_approval(command: impl Into<String>) -> Step {
    Step(Kind::Fixed(Action::NeedsApproval(command.into())))
}

/// Answers with an HTTP error, which ends the turn. Gemini and opencode get 400 in place of any
/// status that they would retry.
pub fn fail(status: u16) -> Step {
    Step(Kind::Fixed(Action::Fail(status)))
}

/// Chooses the step when the request arrives, for example to use an id from the last tool result.
pub fn computed(decide: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Step {
    Step(Kind::Computed(Arc::new(decide)))
}

impl Step {
    /// Holds the response back until the gate opens.
    pub fn after(self, gate: &Gate) -> Self {
        Self(Kind::Held(gate.clone(), Box::new(self)))
    }

    /// Returns the step's action, blocking at any gates. Returns `None` if the model is stopped
    /// meanwhile.
    pub(super) fn resolve(self, request: &Request, stopped: &AtomicBool) -> Option<Action> {
        match self.0 {
            Kind::Fixed(action) => Some(action),
            Kind::Computed(decide) => decide(request).resolve(request, stopped),
            Kind::Held(gate, step) => gate.pass(stopped).then(|| step.resolve(request, stopped))?,
        }
    }
}

/// Keeps a client in the middle of a turn for as long as a test needs. Once open, it stays open.
#[derive(Clone, Default)]
pub struct Gate(Arc<GateState>);

#[derive(Default)]
struct GateState {
    reached: AtomicBool,
    open: Mutex<bool>,
    opened: Condvar,
}

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        *lock(&self.0.open) = true;
        self.0.opened.notify_all();
    }

    /// Waits until a request has arrived at this gate.
    #[track_caller]
    pub fn wait_reached(&self) {
        eventually("a request to reach the gate", || self.0.reached.load(Ordering::SeqCst));
    }

    fn pass(&self, stopped: &AtomicBool) -> bool {
        self.0.reached.store(true, Ordering::SeqCst);
        let mut open = lock(&self.0.open);
        // A test may end with the gate shut, and the thread waiting here should end with it.
        while !*open && !stopped.load(Ordering::SeqCst) {
            let woken = self.0.opened.wait_timeout(open, Duration::from_secs(1));
            open = woken.expect("nothing panics while holding a gate").0;
        }
        *open
    }
}
