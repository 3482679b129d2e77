//! Running a caller's operation: here if it is the station's, and otherwise at the hub.

use std::sync::Arc;

use crewline_protocol::mcp::CappedWait;
use crewline_protocol::ops::{
    AddPane, Common, Identify, ListAgents, Listed, Op, OpName, RegisterAgent, RegisterClaudeSelf,
    Runs, parse_input, to_json,
};
use crewline_protocol::{Acting, Answer, Call, Code, Error, Name, Result, Who};
use serde_json::Value;

use crate::caller::{Origin, Peer};
use crate::process::LOOKING_SPAWNS;
use crate::seat::{OpenWait, Seat};
use crate::signs::Sign;
use crate::wire::{Context, Via};
use crate::{Station, attach, folder, manual};

/// A caller, with all that is known of where it is.
#[derive(Clone)]
pub struct Asker {
    pub acting: Acting,
    /// The call's own `team`.
    pub team: Option<String>,
    pub context: Context,
    /// It has neither of these over HTTP.
    pub pid: Option<u32>,
    pub seat: Option<Arc<Seat>>,
}

impl Asker {
    /// The team that the call, or its `CREWLINE_TEAM`, names.
    pub fn named_team(&self) -> Option<Result<Name>> {
        self.team.as_deref().or(self.context.team.as_deref()).map(Name::parse)
    }
}

/// A call whose caller is known.
pub struct Prepared {
    op: OpName,
    input: Value,
    asker: Asker,
    wait: Option<OpenWait>,
    /// What there is to say of the folder's `tmux-team.json`.
    fallback: Option<String>,
    /// Says that a stand-in has been started for it.
    spawned: Option<String>,
    /// Which files its message carries, and which were left out.
    attached: Option<Value>,
    capped: Option<CappedWait>,
}

pub struct Reply {
    pub answer: Answer,
    pub acting: Acting,
    pub wait: Option<OpenWait>,
}

impl Station {
    pub(crate) async fn prepare(
        self: &Arc<Self>,
        peer: &Peer,
        op: OpName,
        mut input: Value,
    ) -> Result<Prepared> {
        let mut asker = Asker {
            acting: Acting::new(Who::Station),
            team: input["team"].as_str().map(str::to_owned),
            context: peer.context.clone(),
            pid: peer.pid,
            seat: None,
        };
        // Anyone who can reach the socket could also signal the daemon.
        if matches!(op, OpName::GetStatus | OpName::StopDaemon) {
            let (wait, fallback, spawned, attached, capped) = Default::default();
            return Ok(Prepared { op, input, asker, wait, fallback, spawned, attached, capped });
        }
        self.config().reload_if_changed();
        self.recover_secrets_from(peer.pid);
        if may_start_an_agent(op, &input) {
            self.seats.refresh_sections().await;
        }
        let fallback = if uses_names(op, &input, &asker) {
            self.borrow_from_tmux_team(&asker, op, &input).await
        } else {
            None
        };

        let (origin, mut op) = (self.origin(peer)?, op);
        let mut origin = self.origin_without_tools(&origin, op, &mut asker).await.unwrap_or(origin);
        if op == OpName::RegisterAgent && matches!(origin, Origin::Owner | Origin::Pane { .. }) {
            let RegisterAgent { name, role, remark, .. } = parse_input(&input)?;
            (op, input) = (AddPane::NAME, to_json(AddPane { name, pane: None, remark, role }));
        }
        // The hub refuses the same, but this machine would have acted on some by then.
        if matches!(&origin, Origin::Token(token) if Who::Token(token.clone()).is_confined())
            && !op.entry().confined
        {
            return Err(Error::confined(op));
        }
        let is_the_owners = op.entry().access.is_an_owners();
        let sets_up = is_the_owners
            || matches!(op, OpName::AddPane | OpName::GetConfig | OpName::GetPreambles)
            || matches!(op, OpName::OpenRun | OpName::SpawnAgent | OpName::StopAgent);
        match origin {
            Origin::Pane { is_owners_shell: true, .. } if sets_up => origin = Origin::Owner,
            Origin::Owner | Origin::Token(_) => {}
            // Refused here, so that trying does not join the caller to a team.
            _ if is_the_owners => return Err(only_the_owner(op)),
            _ => {}
        }
        if matches!(op, OpName::RegisterAgent | OpName::RegisterClaudeSelf) {
            let Common { team, .. } = parse_input(&input)?;
            enter_project(&input, &mut asker);
            asker.context.team = team.or(asker.context.team);
            if !op.is_manual(&input) {
                // A seat that has yet to join does so under this name, without taking a label first.
                asker.context.name = Some(parse_input::<RegisterAgent>(&input)?.name);
            }
        }
        self.look_ahead_of(op, &input).await;

        let context = &asker.context;
        let caller = self.caller(origin, context).await?;
        // A command runs where its writer stands. A bridge stays where it was started.
        let cwd = match caller.seat.as_ref().filter(|_| context.via == Via::Bridge) {
            Some(seat) => {
                seat.note(Sign::Tool);
                seat.routes().unconfirmed = None;
                folder_of_tool_call(seat, &input)
            }
            None => context.cwd.clone(),
        };
        let attached = attach::enclose(op, &mut input, cwd.as_ref(), peer.pid, context).await?;
        let mut acting = Acting { thread: context.thread.clone(), ..Acting::new(caller.who) };
        if !matches!(acting.who, Who::Seat(_)) || input["project_dir"].is_string() {
            (acting.folder, acting.team) = (Some(context.folder()), context.team.clone());
        }
        let mut capped = None;
        if context.via == Via::Bridge {
            let report_bytes = attached.as_ref().map_or(0, |report| report.to_string().len());
            acting.page_bytes = Some(caller.patience.page_bytes.saturating_sub(report_bytes));
            capped = CappedWait::apply(op, &mut input, caller.patience.longest_wait);
        }
        self.tethers.note(peer.pid, op, &input, &acting);
        let wait = caller.seat.clone().and_then(|seat| seat.open_wait(op));
        let asker = Asker { acting, seat: caller.seat, ..asker };
        let spawned = self.route_to_stand_in(&asker, op, &mut input).await?;
        Ok(Prepared { op, input, asker, wait, fallback, spawned, attached, capped })
    }

    /// Brings presence up to date for a call whose result depends on it.
    async fn look_ahead_of(&self, op: OpName, input: &Value) {
        let asks_anew = op == OpName::Talk && input["id"].is_null();
        if asks_anew || matches!(op, OpName::ListAgents | OpName::RegisterAgent | OpName::Poke) {
            self.look_around().await;
        }
        if op == OpName::ListAgents {
            self.seats.report_branches().await;
            self.panes.report_presence().await;
        }
    }

    /// Runs a manual operation that came to the hub beside this station over HTTP.
    pub async fn call_from_http(
        self: &Arc<Self>,
        Call { op, input, acting }: Call,
    ) -> Result<Answer> {
        let (team, context) = (parse_input::<Common>(&input)?.team, Context::default());
        let mut asker = Asker { acting, team, context, pid: None, seat: None };
        if enter_project(&input, &mut asker) {
            asker.acting.folder =
                Some(asker.context.folder()).filter(|_| asker.context.team.is_none());
            asker.acting.team.clone_from(&asker.context.team);
        }
        self.config().reload_if_changed();
        self.answer(op, input, &asker).await
    }

    /// Dropping the future cancels a wait.
    pub(crate) async fn run(
        self: &Arc<Self>,
        Prepared { op, input, asker, wait, fallback, spawned, attached, capped }: Prepared,
    ) -> Result<Reply> {
        let mut answer = self.answer(op, input, &asker).await.map_err(|error| match &fallback {
            Some(hint) if error.code == Code::UnknownRecipient => error.hint(hint),
            _ => error,
        })?;
        if let Some(hint) =
            fallback.filter(|_| matches!(op, OpName::ListAgents | OpName::GetConfig))
        {
            answer.output["hint"] = hint.into();
        }
        capped.into_iter().for_each(|it| it.explain(&mut answer.output));
        if let Some(spawned) = spawned {
            answer.output["spawned"] = spawned.into();
        }
        if let Some(attached) = attached {
            answer.output["attached"] = attached;
        }
        Ok(Reply { answer, acting: asker.acting, wait })
    }

    async fn answer(self: &Arc<Self>, op: OpName, input: Value, asker: &Asker) -> Result<Answer> {
        let is_status = matches!(op, OpName::GetStatus | OpName::StopDaemon);
        let is_known =
            needs_no_hub(op) && asker.pid.is_some() && matches!(asker.acting.who, Who::Owner);
        if op.entry().runs == Runs::Station && !is_status && !is_known {
            // Only the hub knows whose a token is.
            let caller =
                self.ask_for(&Asker { team: None, ..asker.clone() }, Identify::default()).await?;
            if op.entry().access.is_an_owners() && caller.agent.is_some() {
                return Err(only_the_owner(op));
            }
        }
        let output = match op {
            OpName::GetStatus => to_json(self.status()),
            OpName::StopDaemon => {
                self.stop();
                to_json(self.status())
            }
            OpName::GetConfig => to_json(self.get_config(asker, parse_input(&input)?).await?),
            OpName::SetConfig => to_json(self.set_config(asker, parse_input(&input)?).await?),
            OpName::AddBinding => to_json(self.add_binding(asker, parse_input(&input)?).await?),
            OpName::RemoveBinding => {
                to_json(self.remove_binding(asker, parse_input(&input)?).await?)
            }
            OpName::CheckSignature => to_json(self.check_signature().await?),
            OpName::AddPane => to_json(self.add_pane(asker, parse_input(&input)?).await?),
            OpName::UpdateAgent => to_json(self.update_agent(asker, parse_input(&input)?).await?),
            OpName::ListPanes => to_json(self.list_panes(asker, parse_input(&input)?).await?),
            OpName::CheckPane => to_json(self.check_pane(asker, parse_input(&input)?).await?),
            OpName::Migrate => to_json(self.migrate(asker, parse_input(&input)?).await?),
            OpName::SpawnAgent => {
                to_json(self.spawn_agent(asker, parse_input(&input)?, &input["key"]).await?)
            }
            OpName::StopAgent => to_json(self.stop_agent(asker, parse_input(&input)?).await?),
            OpName::BindChannel => to_json(self.bind_channel(asker, parse_input(&input)?).await?),
            OpName::BindRuntimeIdentity => {
                to_json(self.bind_runtime_identity(asker, parse_input(&input)?).await?)
            }
            OpName::DetectTmuxPane => {
                to_json(self.detect_tmux_pane(asker, parse_input(&input)?).await?)
            }
            OpName::RegisterClaudeSelf => to_json(
                self.register_by_hand(asker, parse_input::<RegisterClaudeSelf>(&input)?.into())
                    .await?,
            ),
            OpName::RegisterAgent if op.is_manual(&input) => {
                to_json(self.register_by_hand(asker, parse_input(&input)?).await?)
            }
            _ => {
                return self
                    .answer_at_the_hub(asker, Call { op, input, acting: asker.acting.clone() })
                    .await;
            }
        };
        Ok(Answer { output, handover: None })
    }

    async fn answer_at_the_hub(self: &Arc<Self>, asker: &Asker, call: Call) -> Result<Answer> {
        match call.op {
            OpName::Resume => {
                let hint = self.before_resuming(asker, &parse_input(&call.input)?).await?;
                let mut answer = self.hub.call(call).await?;
                if let Some(hint) = hint {
                    answer.output["hint"] = hint.into();
                }
                Ok(answer)
            }
            OpName::TaskUpdate => {
                self.before_updating_task(asker, &call.input).await?;
                self.hub.call(call).await
            }
            OpName::RemoveAgent => self.remove_agent(asker, call).await,
            OpName::SendMessage => match self.hub.call(call.clone()).await {
                // A window that opened a moment ago may not have been noticed. Looking first would
                // slow every send, and a refused one has stored nothing.
                Err(error) if error.code == Code::UnknownRecipient => {
                    self.look_around().await;
                    // The error names the folder's team as the one to join, so that has to exist.
                    let _ = self.ask_for(asker, ListAgents {}).await;
                    self.hub.call(call).await
                }
                // There, nothing looks for a pane's new program on a timer.
                Ok(sent) if LOOKING_SPAWNS => {
                    self.panes.tend(true).await;
                    Ok(sent)
                }
                sent => sent,
            },
            OpName::RemoveTeam => self.remove_team(call).await,
            OpName::RegisterAgent | OpName::JoinTeam | OpName::LeaveTeam => {
                let answer = self.hub.call(call).await?;
                self.panes.renew().await.map(|()| answer)
            }
            _ => self.hub.call(call).await,
        }
    }

    /// Everyone in the caller's team. A model's own call would be given one page.
    pub(crate) async fn all_agents(&self, asker: &Asker) -> Result<Vec<Listed>> {
        let acting = Acting { page_bytes: None, ..asker.acting.clone() };
        Ok(self.ask_for(&Asker { acting, ..asker.clone() }, ListAgents::default()).await?.agents)
    }

    /// Calls the hub as the caller, in the team that it named.
    pub(crate) async fn ask_for<I: Op>(&self, asker: &Asker, input: I) -> Result<I::Output> {
        let mut input = to_json(input);
        input["team"] = asker.team.clone().into();
        let answer =
            self.hub.call(Call { op: I::NAME, input, acting: asker.acting.clone() }).await?;
        serde_json::from_value(answer.output).map_err(Error::internal)
    }
}

/// Whether it is about this machine's own files, so that its owner can call it with the hub away.
pub(crate) fn needs_no_hub(op: OpName) -> bool {
    matches!(op, OpName::GetConfig | OpName::SetConfig | OpName::RemoveBinding)
}

/// Whether a call can start a headless agent, which takes its team's `headlessEnv`.
fn may_start_an_agent(op: OpName, input: &Value) -> bool {
    matches!(op, OpName::SpawnAgent | OpName::AddBinding | OpName::Resume)
        || op == OpName::Talk && op.writes_mail(input)
}

/// Whether a call is about who is in the caller's folder's team.
fn uses_names(op: OpName, input: &Value, asker: &Asker) -> bool {
    use OpName::*;
    let Context { token, team, .. } = &asker.context;
    let is_about_names = matches!(
        op,
        ListAgents
            | SendMessage
            | Poke
            | CheckPane
            | ListPanes
            | UpdateAgent
            | GetPreambles
            | SetPreamble
            | GetConfig
    );
    (is_about_names || op == Talk && input["id"].is_null())
        && token.is_none()
        && team.is_none()
        && asker.team.is_none()
}

/// Gives whether the call has a `project_dir`.
fn enter_project(input: &Value, asker: &mut Asker) -> bool {
    let project_dir = input["project_dir"].as_str().filter(|dir| !dir.trim().is_empty());
    project_dir.map(|dir| manual::enter_project(dir, &mut asker.context)).is_some()
}

/// A hook can say that a turn, or its subagent, has moved to another folder. So can a model, so that
/// is believed only within the seat's own repository.
fn folder_of_tool_call(seat: &Seat, input: &Value) -> String {
    let own = seat.cwd();
    let is_near = |said: &&str| folder::of(said.as_ref()).root == folder::of(own.as_ref()).root;
    input["origin"]["cwd"].as_str().filter(is_near).map_or(own.clone(), str::to_owned)
}

pub(crate) fn only_the_owner(op: OpName) -> Error {
    Error::new(
        Code::Forbidden,
        format!("only the owner may call `{op}`, and this runs as an agent"),
    )
}
