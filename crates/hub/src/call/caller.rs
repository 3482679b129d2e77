//! Identifies the caller of an operation and checks its access.

use crewline_protocol::ops::{Access, Mode, OpName, Scope};
use crewline_protocol::{Code, Error, OwnerId, Result, TeamId, Who};

use super::context::Request;
use super::mcp_session;
use crate::store::{Agent, AgentKind, Runner, Seat, StoredMessage, Tx};

pub struct Caller<'a> {
    pub request: &'a Request,
    pub agent: Agent,
    /// The seat that the call came from. A call made with a token has no seat, unless the token is
    /// a headless turn's.
    pub seat: Option<Seat>,
    /// The caller's default team. For an owner, this depends on the current folder.
    pub home: Option<TeamId>,
    /// The only team that the caller's token is valid for, if the token is restricted.
    pub only_team: Option<TeamId>,
    /// For a confined turn, the owner whose mail started the turn.
    pub confined_to: Option<OwnerId>,
    /// Whether the agent accepts foreign mail only in confined turns, and so not in this call.
    pub keeps_foreign_for_confined: bool,
    /// The subject of the call, as the audit log records it.
    pub subject: String,
    is_browser: bool,
    /// Whether the caller is a browser that its owner signed in directly, not from a paired device.
    is_owners_own_browser: bool,
}

impl<'a> Caller<'a> {
    pub fn of(tx: &Tx, request: &'a Request) -> Result<Self> {
        let caller = Self::unchecked(tx, request)?;
        caller.check_access().map(|()| caller)
    }

    /// Identifies the caller without checking its access.
    pub fn unchecked(tx: &Tx, request: &'a Request) -> Result<Self> {
        let (mut only_team, mut confined_to, mut is_browser) = (None, None, false);
        let mut is_owners_own_browser = false;
        let (agent, seat, team) = match &request.acting.who {
            Who::Token(token) => {
                let bearer = tx.bearer(token)?.ok_or_else(wrong_token)?;
                only_team = bearer.team_id.filter(|_| bearer.scope == Scope::Team);
                confined_to = bearer.foreign_id;
                is_browser = bearer.scope == Scope::Browser;
                is_owners_own_browser = is_browser && bearer.device_id.is_none();
                let agent = match bearer.agent_id {
                    Some(agent) => tx.current_agent(agent)?,
                    None => tx.builtin_agent(bearer.owner_id, AgentKind::Human)?,
                };
                let seat = request.acting.who.is_turn().then(|| tx.seat_of(agent.id));
                (agent, seat.transpose()?.flatten().filter(Seat::is_run), bearer.team_id)
            }
            Who::Bound { token, binding } => {
                (mcp_session::agent(tx, request.op, token, binding)?, None, None)
            }
            Who::Seat(key) | Who::Job(key) => {
                let seat = tx.seat(request.device()?, key)?.ok_or_else(seat_ended)?;
                (tx.agent(seat.agent_id)?, Some(seat), None)
            }
            Who::Pane(key) => {
                let pane = tx.pane(request.device()?, key)?.ok_or_else(seat_ended)?;
                let seat = tx.seat_of(pane.agent_id)?.filter(|seat| seat.key == pane.key);
                (
                    tx.agent(pane.agent_id)?,
                    seat,
                    super::team::of_member(tx, request, pane.agent_id)?,
                )
            }
            Who::Owner => (tx.builtin_agent(request.owner, AgentKind::Human)?, None, None),
            Who::Station => return Err(Error::internal("a station called for nobody")),
        };
        let (home, subject) = (team.or(agent.team_id), request.subject.clone());
        let confines = |it: Runner| it.confines && it.mode != Mode::Watch;
        let keeps_foreign_for_confined = agent.takes_foreign
            && (request.acting.who.is_turn()
                || seat.is_some() && tx.runner(agent.id)?.is_some_and(confines));
        Ok(Self {
            request,
            home,
            agent,
            seat,
            only_team,
            confined_to,
            keeps_foreign_for_confined,
            subject,
            is_browser,
            is_owners_own_browser,
        })
    }

    fn check_access(&self) -> Result<()> {
        let Request { op, acting, .. } = self.request;
        let refuse = |cause: String| Err(Error::new(Code::Forbidden, cause));
        match op.entry().access {
            _ if mcp_session::is_allowed_unregistered(*op)
                && matches!(acting.who, Who::Bound { .. }) =>
            {
                Ok(())
            }
            _ if self.is_owner() && acting.page_bytes.is_some() => {
                refuse("a model cannot act as the owner, and this is the owner's token".into())
                    .map_err(|error| error.hint("Give it a token from `crewline token NAME`."))
            }
            _ if self.confined_to.is_some()
                && (!op.entry().confined || self.request.common.attached.is_some()) =>
            {
                Err(Error::confined(*op))
            }
            access if access.is_owner_only() && !self.is_owner() => {
                refuse(format!("only the owner may call `{op}`"))
            }
            Access::Admin if !self.is_admin() => {
                refuse(format!("only the hub's administrator may call `{op}`"))
                    .map_err(|error| error.hint("Ask whoever runs the hub."))
            }
            Access::InPerson if *op == OpName::ApproveDevice && self.may_manage_devices() => Ok(()),
            Access::Admin | Access::InPerson => self.check_in_person(),
            Access::Reader if matches!(acting.who, Who::Job(_)) => {
                refuse(format!("a detached job may send as its agent, but not call `{op}`"))
                    .map_err(|error| error.hint("Use `send`, or run it from the client itself."))
            }
            _ => Ok(()),
        }
    }

    pub fn is_owner(&self) -> bool {
        self.agent.kind == AgentKind::Human
    }

    /// Whether the caller is the hub's administrator.
    pub fn is_admin(&self) -> bool {
        self.is_owner() && self.agent.owner_id == self.request.admin
    }

    /// Refuses a call made with a device's or a browser's credential.
    ///
    /// If such a credential could create others, revoking it would not end its access.
    pub fn check_in_person(&self) -> Result<()> {
        let by_token = matches!(self.request.acting.who, Who::Token(_));
        if !self.is_browser && (by_token || self.request.paired_device().is_none()) {
            return Ok(());
        }
        let cause = format!(
            "a device's or a browser's credential is not enough for this `{}`",
            self.request.op
        );
        Err(Error::new(Code::Forbidden, cause)
            .hint("Set CREWLINE_TOKEN to your owner's token, or run it on the hub's machine."))
    }

    /// Whether the caller may approve a device and, if it is the administrator, list and revoke
    /// every owner's devices.
    pub fn may_manage_devices(&self) -> bool {
        self.is_owners_own_browser || self.check_in_person().is_ok()
    }

    /// Refuses a browser, because a credential that it created would outlive its sign-in.
    pub fn check_may_make_credentials(&self) -> Result<()> {
        if self.is_browser { self.check_in_person() } else { Ok(()) }
    }

    /// Whether the caller is a headless turn.
    pub fn is_turn(&self) -> bool {
        self.seat.as_ref().is_some_and(Seat::is_run)
    }

    /// Whether the caller is the owner, or a model that uses the owner's token.
    pub fn is_trusted(&self) -> bool {
        self.is_owner() || matches!(self.request.acting.who, Who::Bound { .. })
    }

    /// Whether a model writes what this caller sends. People and scripts start no chain.
    pub fn is_model(&self) -> bool {
        self.seat.is_some() || self.request.acting.page_bytes.is_some()
    }

    pub fn sent(&self, tx: &Tx, message: &StoredMessage) -> Result<bool> {
        Ok(tx.current_agent(message.sender_id)?.id == self.agent.id)
    }
}

pub fn wrong_token() -> Error {
    Error::new(Code::Unauthorized, "this hub knows no such token")
}

pub fn seat_ended() -> Error {
    Error::new(Code::NoSeat, "the caller's seat has ended").hint("Try again from a live client.")
}

pub fn unknown_message(id: &str) -> Error {
    Error::new(Code::UnknownMessage, format!("you have no message with the id `{id:.40}`"))
}
