//! A [`WindowTracker`] for any client whose seat is one process.
//!
//! Such a client reports its turns either through a [plugin] or through [hooks]. Its module only
//! describes it, in a [`ProcessRules`].

pub mod bridges;
mod follower;
pub mod hooks;
pub mod inbox;
pub mod launch;
pub mod plugin;
mod turns;

use std::sync::Arc;

use async_trait::async_trait;
use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{ClientId, Error, Result};
use serde::Deserialize;
use serde_json::Value;

use self::bridges::Bridges;
use self::hooks::{HookRules, HookWindow};
use self::plugin::{PluginRules, PluginWindow};
use super::{SeatedWindow, UNTRACKED, WindowMap, WindowTracker, runs_a_bridge};
use crate::home::signs::Sign;
use crate::link::wire::{Connection, Context, Via, unknown_caller};
use crate::seats::Seats;
use crate::seats::channels::{self, ChannelPosts};
use crate::seats::seat::Seat;
use crate::sys::process::Process;

pub struct ProcessRules {
    pub client: ClientId,
    /// Whether a process is a window, as opposed to a subcommand or a run with one prompt.
    pub is_attended: fn(Process) -> bool,
    /// Whether the client's arguments turn approvals off.
    pub starts_unrestricted: fn(&[String]) -> bool,
    /// Why a window with these arguments cannot be woken, while its own route is missing.
    pub obstacle: fn(&[String]) -> &'static str,
    /// The variable in which its children are given the conversation's id. A resumed conversation then
    /// gets its agent back as it joins.
    pub conversation_var: Option<&'static str>,
    pub reports: Reports,
}

/// How a client reports its turns.
pub enum Reports {
    ByPlugin(PluginRules),
    ByHooks(HookRules),
}

pub struct ProcessWindows {
    rules: &'static ProcessRules,
    seats: Arc<Seats>,
    windows: WindowMap<Window>,
    bridges: Arc<Bridges>,
}

enum Window {
    Plugin(Arc<PluginWindow>),
    Hooks(Arc<HookWindow>),
}

impl SeatedWindow for Window {
    fn seat(&self) -> &Seat {
        self.shared_seat()
    }
}

impl Window {
    fn shared_seat(&self) -> &Arc<Seat> {
        match self {
            Self::Plugin(window) => &window.seat,
            Self::Hooks(window) => &window.seat,
        }
    }

    fn hooks(&self) -> Option<&HookWindow> {
        match self {
            Self::Plugin(_) => None,
            Self::Hooks(window) => Some(window),
        }
    }
}

impl ProcessWindows {
    pub fn start(rules: &'static ProcessRules, seats: Arc<Seats>) -> Arc<dyn WindowTracker> {
        Arc::new(Self { rules, seats, windows: WindowMap::default(), bridges: Arc::default() })
    }

    fn obstacle(&self, process: Process) -> &'static str {
        match (self.rules.is_attended)(process) {
            true => (self.rules.obstacle)(&process.args()),
            false => UNTRACKED,
        }
    }

    fn open(&self, seat: Arc<Seat>, process: Process, open_turn: Option<String>) -> Arc<Window> {
        self.windows.get_or_start(process, || {
            let obstacle = self.obstacle(process);
            Arc::new(match &self.rules.reports {
                Reports::ByPlugin(rules) => {
                    Window::Plugin(PluginWindow::start(rules, self.rules.client, seat, obstacle))
                }
                Reports::ByHooks(rules) => {
                    let bridges = self.bridges.clone();
                    Window::Hooks(HookWindow::start(
                        rules, seat, process, obstacle, bridges, open_turn,
                    ))
                }
            })
        })
    }

    /// Returns the window of `process`. A new window is joined if it `asked` to be, or joins
    /// automatically.
    async fn window(
        &self,
        process: Process,
        context: &Context,
        session: Option<&str>,
        asked: bool,
    ) -> Result<Option<Arc<Window>>> {
        if let Some(window) = self.windows.get(process) {
            return Ok(Some(window));
        }
        let (client, is_attended) = (self.rules.client, (self.rules.is_attended)(process));
        if !asked && (!is_attended || context.stays_out) {
            return Ok(None);
        }
        let has_hooks = matches!(self.rules.reports, Reports::ByHooks(_));
        // A hook or a bridge can be started in another folder than its client's.
        let cwd = process.cwd().filter(|_| has_hooks);
        let seat = SeatRecord {
            key: format!("{client}:{process}"),
            client,
            locator: to_json(process).to_string(),
            conversation: session
                .or(self.rules.conversation_var.and_then(|name| context.var(name)))
                .map(str::to_owned),
            cwd: cwd.map_or(context.cwd.clone(), |cwd| cwd.to_string_lossy().into_owned()),
            open_turn: None,
            routes: None,
        };
        let events = vec![
            SeatEvent::Unrestricted((self.rules.starts_unrestricted)(&process.args())),
            SeatEvent::Obstacle(Some(self.obstacle(process).to_owned())),
        ];
        // A window that has only run a `crewline` command may lack the hooks.
        let reports_turns = has_hooks && (context.via != Via::Command || runs_a_bridge(process));
        let join = Join { reports_turns, ..Join::new(seat, context.name.clone(), asked, events) };
        let shown = is_attended.then_some(process);
        let Some(admitted) = self.seats.join_window(join, Some(process), shown, context).await?
        else {
            return Ok(None);
        };
        let window = self.open(admitted.seat, process, None);
        if let Some(window) = window.hooks() {
            admitted.joined.into_iter().for_each(|joined| window.welcome(joined));
            window.refresh().await;
        }
        Ok(Some(window))
    }
}

#[async_trait]
impl WindowTracker for ProcessWindows {
    async fn seat_of_call(&self, process: Process, context: &Context) -> Result<Arc<Seat>> {
        let window = self.window(process, context, None, true).await?;
        let window = window.ok_or_else(|| Error::internal("a caller was not admitted"))?;
        if let Some(window) = window.hooks() {
            window.catch_up().await;
        }
        Ok(window.shared_seat().clone())
    }

    async fn serve_bridge(
        &self,
        process: Process,
        context: &Context,
        connection: &mut Connection,
        channel: Option<ChannelPosts>,
    ) -> Result<()> {
        let can_post = match &self.rules.reports {
            Reports::ByHooks(HookRules { idle_route: Some(route), .. }) => {
                context.var(route.bridge_var).is_some()
            }
            _ => false,
        };
        let bridge = can_post.then(|| self.bridges.add(process, true));
        if let Err(error) = self.window(process, context, None, false).await {
            // The bridge's first tool call retries the join, and shows the error to the caller.
            tracing::info!(%error, "a bridge did not join");
        }
        match bridge {
            Some(bridge) => {
                let seat = || Some(self.windows.get(process)?.shared_seat().clone());
                bridge.serve(connection, channel, seat).await
            }
            None => {
                channels::serve_bridge(connection, channel, true).await;
                Ok(())
            }
        }
    }

    async fn hook(&self, process: Process, context: &Context, input: &Value) -> Result<Value> {
        let Reports::ByHooks(rules) = &self.rules.reports else { return Ok(Value::Null) };
        self.seats.signs.note(self.rules.client, Sign::Hook);
        let Some(hook) = (rules.read_hook)(input) else { return Ok(Value::Null) };
        let window = self.window(process, context, Some(&hook.session), false).await?;
        let Some(window) = window.as_deref().and_then(Window::hooks) else {
            return Ok(Value::Null);
        };
        Ok(window.hook(hook).await?.map_or(Value::Null, |text| (rules.add_context)(input, text)))
    }

    /// Serves a window's plugin. If the window has not joined, the plugin is disconnected, and
    /// reconnects later.
    async fn serve_plugin(
        &self,
        process: Process,
        context: &Context,
        connection: &mut Connection,
    ) -> Result<()> {
        let (vars, session) = (process.vars(), context.thread.as_deref());
        let context =
            Context::new(Via::Hook, context.cwd.clone().into(), |name| vars.get(name).cloned());
        match self.window(process, &context, session, false).await?.as_deref() {
            Some(Window::Plugin(window)) => window.serve(connection).await,
            Some(Window::Hooks(_)) => Err(unknown_caller("its client has no plugin")),
            None => Ok(()),
        }
    }

    async fn restore(&self, record: &SeatRecord) -> bool {
        let locator: Value = serde_json::from_str(&record.locator).unwrap_or_default();
        // A stored seat can have its process under this key.
        let Ok(process) = Process::deserialize(locator.get("process").unwrap_or(&locator)) else {
            return false;
        };
        self.open(self.seats.adopt(record, Some(process)), process, record.open_turn.clone());
        true
    }

    async fn tick(&self) {
        for window in self.windows.all() {
            if let Some(window) = window.hooks() {
                window.refresh().await;
            }
        }
    }

    fn seat_of_session(&self, pid: &str) -> Option<Arc<Seat>> {
        Some(self.windows.with_pid(pid.parse().ok()?)?.shared_seat().clone())
    }
}
