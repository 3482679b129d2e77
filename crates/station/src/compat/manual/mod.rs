//! The manual operations: binding a pane, a channel or a Codex thread that a caller names.
//!
//! A caller on the socket has a seat, and the route is bound to that seat. A caller over HTTP has
//! no seat, so one is created.

mod pane;
mod thread;

use std::path::Path;
use std::sync::Arc;

use crewline_protocol::ops::{
    BindChannel, Done, Identify, Join, ManualFields, NamePane, RegisterAgent, Registered,
    SeatRecord,
};
use crewline_protocol::{AgentId, ClientId, Code, Error, Name, Result, Route};

use crate::client::plain;
use crate::clients::{self, WindowTrackers, codex};
use crate::link::Hub;
use crate::link::wire::Context;
use crate::panes::Locator;
use crate::panes::Panes;
use crate::seats::Requester;
use crate::seats::Seats;
use crate::seats::routes::InPane;
use crate::seats::seat::Seat;
use crate::sys::process::{self, Process};

/// Runs the manual operations.
pub struct Manual {
    pub hub: Hub,
    pub seats: Arc<Seats>,
    pub windows: WindowTrackers,
    pub panes: Arc<Panes>,
}

/// The agent that a route is being bound for.
struct Target {
    agent: AgentId,
    /// The agent's name, set when the owner is registering the agent rather than calling as it.
    name: Option<String>,
    seat: Option<Arc<Seat>>,
}

/// Applies `project_dir` to a context: as its folder if that exists here, or else as a team name.
pub fn enter_project(project_dir: &str, context: &mut Context) {
    let path = Path::new(&context.cwd).join(project_dir.trim());
    if path.is_absolute() && path.is_dir() {
        (context.cwd, context.team) = (path.to_string_lossy().into_owned(), None);
    } else {
        let last = project_dir.trim().rsplit(['/', '\\']).find(|part| !part.is_empty());
        context.team = Some(Name::from_folder(last.unwrap_or_default()).to_string());
    }
}

/// Parses a client's name, if Crewline has rules for that client's processes and screens.
fn known_client(name: &str) -> Option<ClientId> {
    clients::parse(name).ok().filter(|client| clients::window_rules(*client).is_some())
}

impl Manual {
    pub(crate) async fn register_by_hand(
        &self,
        requester: &Requester,
        mut input: RegisterAgent,
    ) -> Result<Registered> {
        Name::for_agent(&input.name)?;
        let only = take_delivery(&mut input.manual)?;
        let manual = input.manual.clone();
        let client = manual.client.as_deref().and_then(known_client);

        // Do every check first, so that a refused call registers no name.
        let is_trusted = self.hub.ask_for(requester, Identify::default()).await?.is_trusted;
        let window = manual.ui_pid.map(process_of).transpose()?;
        let pane = self.pane_to_bind(requester, window, manual.tmux_pane_id.as_deref()).await?;
        if let (Some(pane), Some(seat)) = (&pane, &requester.seat)
            && !self.is_own_window(seat, pane, window, client)
        {
            let RegisterAgent { name, role, remark, .. } = input;
            let naming = NamePane { name: Some(name), role, remark, ..NamePane::default() };
            let added = self
                .panes
                .name_pane(
                    requester,
                    Some(Locator { pane: pane.clone(), has_tools: false }),
                    naming,
                )
                .await?;
            return Ok(Registered { tmux_pane_id: added.pane, ..added.registered });
        }
        if let Some(id) = &manual.channel_session_id {
            self.seats.shared.channels.get(id)?;
        }
        let names_a_thread = manual.thread_id.is_some()
            || manual.ws_url.is_some()
            || manual.auth_token_ref.is_some();
        let is_codex = names_a_thread
            || only == Some(codex::APP_SERVER_ROUTE)
            || client == Some(codex::ID) && window.is_none() && pane.is_none();
        let endpoint =
            if is_codex { self.find_thread(requester, &manual, is_trusted).await? } else { None };

        let mut registered = self.hub.ask_for(requester, input).await?;
        let name = Some(format!("{}/{}", registered.team, registered.name));
        let seat = self
            .hub
            .ask_for(requester, Identify { name })
            .await?
            .seat
            .and_then(|key| self.seats.get(&key));
        let is_owners_call = requester.seat.is_none()
            && self.hub.ask_for(requester, Identify::default()).await?.agent.is_none();
        let name = is_owners_call.then(|| registered.name.to_string());
        let mut target = Target { agent: registered.agent_id, name, seat };

        if let Some(endpoint) = endpoint {
            (registered.thread_id, registered.ws_url) =
                (Some(endpoint.thread.clone()), Some(endpoint.url.clone()));
            self.bind_thread(requester, &mut target, endpoint).await?;
        } else if is_codex {
            registered.thread_id = target.seat.as_ref().and_then(|seat| seat.conversation());
        }
        if let Some(id) = manual.channel_session_id {
            self.bind_channel_to(requester, &mut target, id).await?;
        }
        if let Some(pane) = pane {
            registered.tmux_pane_id = Some(pane.id.clone());
            self.bind_pane(requester, &target, pane, window).await?;
        }
        if let Some(seat) =
            target.seat.as_ref().filter(|seat| only.is_some() || seat.routes().bound.only.is_some())
        {
            seat.bind(|bound| bound.only = only).await?;
        }
        self.panes.reload().await?;
        if registered.tmux_pane_id.is_some()
            || target.seat.is_some_and(|seat| seat.open_routes().is_ok())
        {
            registered.hint = None;
        } else if let Some(Process { pid, .. }) = window {
            let rest = registered.hint.unwrap_or_default();
            registered.hint = Some(format!("The process {pid} is in no tmux pane. {rest}"));
        }
        Ok(registered)
    }

    pub(crate) async fn bind_channel(
        &self,
        requester: &Requester,
        input: BindChannel,
    ) -> Result<Done> {
        let mut target = self.caller_as_target(requester).await?;
        self.bind_channel_to(requester, &mut target, input.channel_session_id.trim().to_owned())
            .await?;
        Ok(Done { ok: true })
    }

    async fn bind_channel_to(
        &self,
        requester: &Requester,
        target: &mut Target,
        id: String,
    ) -> Result<()> {
        let bridge = self.seats.shared.channels.get(&id)?.bridge;
        if target.seat.as_ref().is_none_or(|seat| seat.is_pane_only()) {
            // Knowing the channel's id proves that the caller is in that bridge's window.
            let is_its = |seat: &Arc<Seat>| {
                seat.process
                    .is_some_and(|own| process::lineage(bridge.pid).any(|it| it.process == own))
            };
            match self.seats.all().into_iter().find(is_its) {
                Some(seat) => self.take_seat(target, seat).await?,
                None => {
                    let cwd = bridge
                        .cwd()
                        .map_or(requester.context.cwd.clone(), |it| it.to_string_lossy().into());
                    let record = plain::record(ClientId::CUSTOM, Some(bridge), None, &cwd);
                    self.new_seat(target, record, Some(bridge)).await?;
                }
            }
        }
        let seat = target.seat.as_ref().ok_or_else(|| Error::internal("no seat was made"))?;
        seat.bind(|bound| bound.channel = Some(id)).await
    }

    async fn caller_as_target(&self, requester: &Requester) -> Result<Target> {
        let caller = self.hub.ask_for(requester, Identify::default()).await?;
        let agent = caller.agent.ok_or_else(|| {
            Error::new(Code::NotRegistered, "only an agent can be woken, and you are not an agent")
        })?;
        let seat = caller.seat.and_then(|key| self.seats.get(&key));
        Ok(Target { agent, name: None, seat })
    }

    /// Reassigns the seat of a window that joined by itself to the target agent.
    async fn take_seat(&self, target: &mut Target, seat: Arc<Seat>) -> Result<()> {
        if target.seat.as_ref().is_some_and(|own| own.key == seat.key) {
            return Ok(());
        }
        if let Some(own) = target.seat.take() {
            own.end().await;
        }
        let record =
            SeatRecord { key: seat.key.clone(), ..plain::record(seat.client(), None, None, "") };
        self.hub
            .ask(Join { agent: Some(target.agent), ..Join::new(record, None, true, Vec::new()) })
            .await?;
        target.seat = Some(seat);
        Ok(())
    }

    async fn new_seat(
        &self,
        target: &mut Target,
        record: SeatRecord,
        process: Option<Process>,
    ) -> Result<Arc<Seat>> {
        let join = Join {
            agent: Some(target.agent),
            reports_turns: false,
            ..Join::new(record, None, true, Vec::new())
        };
        let admitted = self.seats.join(join, process, &Context::default()).await?;
        let seat =
            admitted.ok_or_else(|| Error::internal("a seat that asked to join was kept out"))?.seat;
        // The hub has replaced the agent's previous seat with this one.
        if let Some(last) = target.seat.replace(seat.clone()) {
            last.ended.cancel();
            let place = last.routes().bound.pane.clone().map(|it| InPane { has_tools: true, ..it });
            seat.bind(|bound| bound.pane = place).await?;
        }
        Ok(seat)
    }
}

/// Whether the seat is woken by its client module's own route, rather than one bound by hand.
fn is_native(seat: &Seat) -> bool {
    codex::by_hand::endpoint_of(seat).is_none() && seat.routes().own.is_some()
}

fn process_of(pid: u32) -> Result<Process> {
    process::info(pid).map(|info| info.process).ok_or_else(|| {
        Error::new(Code::InvalidInput, format!("no process on this machine has the `ui_pid` {pid}"))
            .hint("Give the pid of the client's own window. detect_tmux_pane lists them.")
    })
}

/// Merges `delivery` into the other fields, and returns the single route that it asks for.
fn take_delivery(manual: &mut ManualFields) -> Result<Option<Route>> {
    let Some(delivery) = manual.delivery.take().filter(|it| *it != Default::default()) else {
        return Ok(None);
    };
    manual.thread_id = delivery.thread_id.or(manual.thread_id.take());
    manual.ws_url = delivery.ws_url.or(manual.ws_url.take());
    manual.auth_token_ref = delivery.auth_token_ref.or(manual.auth_token_ref.take());
    manual.channel_session_id = delivery.channel_session_id.or(manual.channel_session_id.take());
    match delivery.kind.as_deref().and_then(Route::from_word) {
        Some(codex::APP_SERVER_ROUTE) => Ok(Some(codex::APP_SERVER_ROUTE)),
        Some(Route::CHANNEL) if manual.channel_session_id.is_some() => Ok(Some(Route::CHANNEL)),
        _ => Err(Error::new(
            Code::InvalidInput,
            "`delivery` must be codex-appserver, or claude-channel with its channel_session_id",
        )),
    }
}
