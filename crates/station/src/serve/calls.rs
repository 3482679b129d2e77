//! Running a caller's operation: here if it is the station's, and otherwise at the hub.

use std::sync::Arc;

use crewline_protocol::mcp::CappedWait;
use crewline_protocol::ops::{
    AddPane, Common, Done, Identify, ListAgents, Op, OpName, Policy, RegisterAgent,
    RegisterClaudeSelf, Runs, StationOp, TrustProject, parse_input, to_json,
};
use crewline_protocol::{Acting, Answer, Call, Code, Error, Result, Who};
use serde_json::Value;

use super::Station;
use super::caller::Origin;
use crate::attach;
use crate::compat::manual;
use crate::home::folder;
use crate::home::signs::Sign;
use crate::link::wire::{Context, Peer, Via};
use crate::project::Project;
use crate::seats::seat::{OpenWait, Seat};
use crate::seats::{Requester, owner_only_error};

/// A call whose caller is known.
pub struct Prepared {
    op: OpName,
    input: Value,
    requester: Requester,
    wait: Option<OpenWait>,
    /// A hint about the folder's `tmux-team.json`.
    fallback: Option<String>,
    /// A notice that a stand-in was started for this call.
    spawned: Option<String>,
    /// Which files were attached to the message, and which were left out.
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
        let mut requester = Requester {
            acting: Acting::new(Who::Station),
            team: input["team"].as_str().map(str::to_owned),
            context: peer.context.clone(),
            pid: peer.pid,
            seat: None,
            lent_vars: None,
        };
        if op.has(Policy::Anonymous) {
            let (wait, fallback, spawned, attached, capped) = Default::default();
            return Ok(Prepared {
                op,
                input,
                requester,
                wait,
                fallback,
                spawned,
                attached,
                capped,
            });
        }
        self.config().reload_if_changed();
        self.supervisor.recover_secrets_from(peer.pid);
        self.landings.recover_secrets_from(peer.pid);
        // A `talk` that only waits again for an earlier question names nobody, and starts nothing.
        let is_new = !op.is_waiting_again(&input);
        if is_new && op.has(Policy::StartsAgents) {
            self.seats.refresh_sections().await;
        }
        let is_in_its_folders_team =
            requester.context.token.is_none() && requester.named_team().is_none();
        let fallback = if is_new && op.has(Policy::UsesNames) && is_in_its_folders_team {
            self.tmux_team.borrow_from_tmux_team(&requester, op, &input).await
        } else {
            None
        };

        let (origin, mut op) = (self.origin(peer)?, op);
        let mut origin =
            self.origin_without_tools(&origin, op, &mut requester).await.unwrap_or(origin);
        if op == OpName::RegisterAgent && matches!(origin, Origin::Owner | Origin::Pane { .. }) {
            let RegisterAgent { name, role, remark, .. } = parse_input(&input)?;
            (op, input) = (AddPane::NAME, to_json(AddPane { name, pane: None, remark, role }));
        }
        // The hub also refuses these calls, but the station would have acted on some of them first.
        if matches!(&origin, Origin::Token(token) if Who::Token(token.clone()).is_confined())
            && !op.entry().confined
        {
            return Err(Error::confined(op));
        }
        let is_owner_only = op.entry().access.is_owner_only();
        let sets_up = is_owner_only || op.has(Policy::SetsUp);
        match origin {
            Origin::Pane { is_owners_shell: true, .. } if sets_up => origin = Origin::Owner,
            Origin::Owner | Origin::Token(_) => {}
            // Refuse here, so that a forbidden call does not join the caller to a team.
            _ if is_owner_only => return Err(owner_only_error(op)),
            _ => {}
        }
        if matches!(op, OpName::RegisterAgent | OpName::RegisterClaudeSelf) {
            let Common { team, .. } = parse_input(&input)?;
            enter_project(&input, &mut requester);
            requester.context.team = team.or(requester.context.team);
            if !op.is_manual(&input) {
                // A seat that has not joined yet joins under this name, without first taking a
                // label.
                requester.context.name = Some(parse_input::<RegisterAgent>(&input)?.name);
            }
        }
        if is_new && op.has(Policy::NeedsPresence) {
            self.refresh_presence_for(op).await;
        }

        let context = &requester.context;
        let caller = self.caller(origin, context).await?;
        // A command runs in its caller's current folder, but a bridge stays where it was started.
        let cwd = match caller.seat.as_ref().filter(|_| context.via == Via::Bridge) {
            Some(seat) => {
                seat.note(Sign::Tool);
                seat.routes().unconfirmed = None;
                folder_of_tool_call(seat, &input)
            }
            None => context.cwd.clone(),
        };
        let attached =
            attach::add_to_message(op, &mut input, cwd.as_ref(), peer.pid, context).await?;
        let mut acting = Acting { thread: context.thread.clone(), ..Acting::new(caller.who) };
        if !matches!(acting.who, Who::Seat(_)) || input["project_dir"].is_string() {
            (acting.folder, acting.team) = (Some(context.folder()), context.team.clone());
        }
        let mut capped = None;
        if context.via == Via::Bridge {
            let report_bytes = attached.as_ref().map_or(0, |report| report.to_string().len());
            acting.page_bytes = Some(caller.limits.page_bytes.saturating_sub(report_bytes));
            capped = CappedWait::apply(op, &mut input, caller.limits.max_wait);
        }
        self.process_watches.note(peer.pid, op, &input, &acting);
        let wait = caller.seat.clone().and_then(|seat| seat.open_wait(op));
        let requester = Requester { acting, seat: caller.seat, ..requester };
        let spawned = self.supervisor.route_to_stand_in(&requester, op, &mut input).await?;
        Ok(Prepared { op, input, requester, wait, fallback, spawned, attached, capped })
    }

    async fn refresh_presence_for(&self, op: OpName) {
        self.panes.refresh_presence().await;
        if op == OpName::ListAgents {
            self.seats.report_branches().await;
            self.panes.report_presence().await;
        }
    }

    /// Runs an operation that the hub in this process received over HTTP.
    pub async fn call_from_http(
        self: &Arc<Self>,
        Call { op, input, acting }: Call,
    ) -> Result<Answer> {
        let (team, context) = (parse_input::<Common>(&input)?.team, Context::default());
        let mut requester =
            Requester { acting, team, context, pid: None, seat: None, lent_vars: None };
        if enter_project(&input, &mut requester) {
            requester.acting.folder =
                Some(requester.context.folder()).filter(|_| requester.context.team.is_none());
            requester.acting.team.clone_from(&requester.context.team);
        }
        self.config().reload_if_changed();
        self.answer(op, input, &requester).await
    }

    /// Runs a prepared call. Dropping the future cancels any wait.
    pub(crate) async fn run(
        self: &Arc<Self>,
        Prepared { op, input, requester, wait, fallback, spawned, attached, capped }: Prepared,
    ) -> Result<Reply> {
        let mut answer =
            self.answer(op, input, &requester).await.map_err(|error| match &fallback {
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
        Ok(Reply { answer, acting: requester.acting, wait })
    }

    async fn answer(
        self: &Arc<Self>,
        op: OpName,
        input: Value,
        requester: &Requester,
    ) -> Result<Answer> {
        let station_op = match op.entry().runs {
            Runs::Station(station_op) => station_op,
            Runs::Hub if op.is_manual(&input) => {
                let registered =
                    self.manual.register_by_hand(requester, parse_input(&input)?).await?;
                return Ok(Answer { output: to_json(registered), handover: None });
            }
            Runs::Hub => {
                let call = Call { op, input, acting: requester.acting.clone() };
                return self.answer_at_the_hub(requester, call).await;
            }
        };
        let is_local_owner = requester.pid.is_some() && matches!(requester.acting.who, Who::Owner);
        if !(op.has(Policy::Anonymous) || op.has(Policy::WorksOffline) && is_local_owner) {
            // Only the hub knows who a token belongs to.
            let in_no_team = Requester { team: None, ..requester.clone() };
            let caller = self.hub.ask_for(&in_no_team, Identify::default()).await?;
            if op.entry().access.is_owner_only() && caller.agent.is_some() {
                return Err(owner_only_error(op));
            }
        }
        self.answer_here(station_op, &input, requester).await
    }

    async fn answer_here(
        &self,
        op: StationOp,
        input: &Value,
        requester: &Requester,
    ) -> Result<Answer> {
        let Self { activity, panes, supervisor, landings, manual, tmux_team, .. } = self;
        let output = match op {
            StationOp::GetDiff => to_json(landings.diff(requester, parse_input(input)?).await?),
            StationOp::RequestReview => {
                return landings.order(requester, OpName::RequestReview, input).await;
            }
            StationOp::Land => return landings.order(requester, OpName::Land, input).await,
            StationOp::StartWork => {
                return landings.order(requester, OpName::StartWork, input).await;
            }
            StationOp::ReadTranscript => {
                to_json(activity.read_transcript(requester, parse_input(input)?).await?)
            }
            StationOp::HandOff => {
                to_json(supervisor.hand_off(requester, parse_input(input)?).await?)
            }
            StationOp::ListSnapshots => {
                to_json(activity.list_snapshots(requester, requester.vars(), None).await?)
            }
            StationOp::Restore => {
                to_json(activity.restore(requester, parse_input(input)?, requester.vars()).await?)
            }
            StationOp::ViewTranscript => {
                to_json(activity.read_transcript(requester, parse_input(input)?).await?)
            }
            StationOp::ViewDiff => to_json(self.view_diff(requester, parse_input(input)?).await?),
            StationOp::ViewSnapshots => {
                to_json(self.view_snapshots(requester, parse_input(input)?).await?)
            }
            StationOp::LandReady => return self.land_ready(requester, parse_input(input)?).await,
            StationOp::GetStatus => to_json(self.status()),
            StationOp::StopDaemon => {
                self.stop();
                to_json(self.status())
            }
            StationOp::CheckSignature => to_json(self.check_signature().await?),
            StationOp::GetConfig => to_json(self.get_config(requester, parse_input(input)?).await?),
            StationOp::SetConfig => to_json(self.set_config(requester, parse_input(input)?).await?),
            StationOp::TrustProject => {
                let TrustProject { digest } = parse_input(input)?;
                let home = &self.seats.shared.home;
                Project::at(home, &requester.cwd())?.trust(home, &digest)?;
                to_json(Done { ok: true })
            }
            StationOp::AddPane => to_json(panes.add_pane(requester, parse_input(input)?).await?),
            StationOp::UpdateAgent => {
                to_json(panes.update_agent(requester, parse_input(input)?).await?)
            }
            StationOp::ListPanes => {
                to_json(panes.list_panes(requester, parse_input(input)?).await?)
            }
            StationOp::CheckPane => {
                to_json(panes.check_pane(requester, parse_input(input)?).await?)
            }
            StationOp::SpawnAgent => to_json(
                supervisor.spawn_agent(requester, parse_input(input)?, &input["key"]).await?,
            ),
            StationOp::AddBinding => {
                to_json(supervisor.add_binding(requester, parse_input(input)?).await?)
            }
            StationOp::RemoveBinding => {
                to_json(supervisor.remove_binding(requester, parse_input(input)?).await?)
            }
            StationOp::Migrate => to_json(tmux_team.migrate(requester, parse_input(input)?).await?),
            StationOp::BindChannel => {
                to_json(manual.bind_channel(requester, parse_input(input)?).await?)
            }
            StationOp::BindRuntimeIdentity => {
                to_json(manual.bind_runtime_identity(requester, parse_input(input)?).await?)
            }
            StationOp::DetectTmuxPane => {
                to_json(manual.detect_tmux_pane(requester, parse_input(input)?).await?)
            }
            StationOp::RegisterClaudeSelf => {
                let registration = parse_input::<RegisterClaudeSelf>(input)?.into();
                to_json(manual.register_by_hand(requester, registration).await?)
            }
        };
        Ok(Answer { output, handover: None })
    }

    async fn answer_at_the_hub(
        self: &Arc<Self>,
        requester: &Requester,
        call: Call,
    ) -> Result<Answer> {
        match call.op {
            OpName::Resume => {
                let hint =
                    self.supervisor.before_resuming(requester, &parse_input(&call.input)?).await?;
                let mut answer = self.hub.call(call).await?;
                if let Some(hint) = hint {
                    answer.output["hint"] = hint.into();
                }
                Ok(answer)
            }
            OpName::StopAgent => {
                let stopped =
                    self.supervisor.stop_agent(requester, parse_input(&call.input)?).await?;
                Ok(Answer { output: to_json(stopped), handover: None })
            }
            OpName::TaskUpdate => {
                self.supervisor.before_updating_task(requester, &call.input).await?;
                self.hub.call(call).await
            }
            OpName::RemoveAgent => self.supervisor.remove_agent(requester, call).await,
            OpName::SendMessage => match self.hub.call(call.clone()).await {
                // A window that just opened may not have been detected yet, so refresh and retry.
                // Refreshing first would slow every send, and a refused send has stored nothing.
                Err(error) if error.code == Code::UnknownRecipient => {
                    self.panes.refresh_presence().await;
                    // Create the folder's team, since the error suggests joining it.
                    let _ = self.hub.ask_for(requester, ListAgents::default()).await;
                    self.hub.call(call).await
                }
                sent => sent,
            },
            OpName::GetInbox if call.input["id"].is_string() => {
                self.activity.read_message(requester, call).await
            }
            OpName::GetUsage => {
                self.activity.count_usage().await;
                self.hub.call(call).await
            }
            OpName::ListAgents => {
                self.activity.refresh_changes(&requester.cwd(), || requester.vars()).await;
                self.hub.call(call).await
            }
            OpName::RemoveTeam => self.supervisor.remove_team(call).await,
            OpName::RegisterAgent | OpName::JoinTeam | OpName::LeaveTeam => {
                let answer = self.hub.call(call).await?;
                self.panes.reload().await.map(|()| answer)
            }
            _ => self.hub.call(call).await,
        }
    }
}

/// Applies the call's `project_dir` to the asker. Returns whether the call has one.
fn enter_project(input: &Value, requester: &mut Requester) -> bool {
    let project_dir = input["project_dir"].as_str().filter(|dir| !dir.trim().is_empty());
    project_dir.map(|dir| manual::enter_project(dir, &mut requester.context)).is_some()
}

/// Returns the folder that a tool call was made in. A hook can report that a turn or its subagent
/// has moved to another folder. A model can forge that report, so it is trusted only within the
/// seat's own repository.
fn folder_of_tool_call(seat: &Seat, input: &Value) -> String {
    let own = seat.cwd();
    let is_near = |said: &&str| folder::of(said.as_ref()).root == folder::of(own.as_ref()).root;
    input["origin"]["cwd"].as_str().filter(is_near).map_or(own.clone(), str::to_owned)
}
