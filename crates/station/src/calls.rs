//! Running a local caller's operation: here if it is the station's, and otherwise at the hub.

use crewline_protocol::ops::{
    Access, Common, ConfigView, GetConfig, OpName, RegisterAgent, Roster, SetConfig, parse_input,
    to_json,
};
use crewline_protocol::{Acting, Address, Answer, Call, Code, Error, Key, Name, Result, Who};
use serde_json::{Value, json};

use crate::caller::{Origin, Peer};
use crate::seat::{OpenWait, Seat};
use crate::signs::Sign;
use crate::wire::Via;
use crate::{Station, attach, config, folder};

/// A call whose caller is known.
pub struct Prepared {
    call: Call,
    wait: Option<OpenWait>,
}

pub struct Reply {
    pub answer: Answer,
    pub acting: Acting,
    pub wait: Option<OpenWait>,
}

impl Station {
    pub(crate) async fn prepare(
        &self,
        peer: &Peer,
        op: OpName,
        mut input: Value,
    ) -> Result<Prepared> {
        if matches!(op, OpName::GetStatus | OpName::StopDaemon) {
            // Anyone who can reach the socket could also signal the daemon.
            let call = Call { op, input, acting: Acting::new(Who::Station) };
            return Ok(Prepared { call, wait: None });
        }
        let (origin, mut context) = (self.origin(peer)?, peer.context.clone());
        match (&origin, op) {
            (Origin::Owner, OpName::RegisterAgent) => {
                return Err(Error::new(
                    Code::NoSeat,
                    "this shell is not inside a client, so it has no seat to name",
                ));
            }
            (Origin::Owner | Origin::Token(_), _) => {}
            // Refused here, so that trying does not join the caller to a team.
            _ if op.entry().access == Access::Owner => return Err(only_the_owner(op)),
            // A seat that has yet to join does so under this name, without taking a label first.
            (_, OpName::RegisterAgent) => {
                context.name = Some(parse_input::<RegisterAgent>(&input)?.name);
                context.team = parse_input::<Common>(&input)?.team.or(context.team);
            }
            _ => {}
        }
        self.config.reload_if_changed();
        let asks_anew = op == OpName::Talk && input["id"].is_null();
        if asks_anew || matches!(op, OpName::ListAgents | OpName::RegisterAgent) {
            self.look_around().await;
        }
        if op == OpName::ListAgents {
            self.seats.report_branches().await;
        }

        let caller = self.caller(origin, &context).await?;
        // A command runs where its writer stands. A bridge stays where it was started.
        let cwd = match caller.seat.as_ref().filter(|_| context.via == Via::Bridge) {
            Some(seat) => {
                seat.note(Sign::Tool);
                folder_of_tool_call(seat, &input)
            }
            None => context.cwd.clone(),
        };
        attach::enclose(op, &mut input, cwd.as_ref(), &context).await?;
        let mut acting = Acting::new(caller.who);
        if caller.seat.is_none() {
            (acting.folder, acting.team) = (Some(context.folder()), context.team);
        }
        if context.via == Via::Bridge {
            acting.page_bytes = Some(caller.patience.page_bytes);
            op.limit_wait(&mut input, caller.patience.longest_wait);
        }
        let wait = caller.seat.and_then(|seat| seat.open_wait(op));
        Ok(Prepared { call: Call { op, input, acting }, wait })
    }

    /// Dropping the future cancels a wait.
    pub(crate) async fn run(&self, Prepared { call, wait }: Prepared) -> Result<Reply> {
        let acting = call.acting.clone();
        let local = |output| Answer { output, handover: None };
        let answer = match call.op {
            OpName::GetStatus => local(to_json(&self.status)),
            OpName::StopDaemon => {
                self.stop();
                local(to_json(&self.status))
            }
            OpName::GetConfig => {
                let GetConfig { global } = parse_input(&call.input)?;
                local(to_json(self.config_view(self.config_team(&call, global).await?)?))
            }
            OpName::SetConfig => local(to_json(self.set_config(&call).await?)),
            OpName::SendMessage => match self.hub.call(call.clone()).await {
                // A window that opened a moment ago may not have been noticed. Looking first would
                // slow every send, and a refused one has stored nothing.
                Err(error) if error.code == Code::UnknownRecipient => {
                    self.look_around().await;
                    self.hub.call(call).await?
                }
                sent => sent?,
            },
            _ => self.hub.call(call).await?,
        };
        Ok(Reply { answer, acting, wait })
    }

    async fn set_config(&self, call: &Call) -> Result<ConfigView> {
        let input: SetConfig = parse_input(&call.input)?;
        let key = Key::parse(&input.setting)?;
        let value = input.value.map(|value| key.check(&value)).transpose()?;
        // Only the hub knows whose a token is.
        let roster = self.roster(call).await?;
        if Address::parse_with_team(roster.you.as_str())?.1 != Address::Human {
            return Err(only_the_owner(call.op));
        }
        let team = Some(roster.team).filter(|_| key.per_team() && input.global != Some(true));
        config::edit(&self.config.path, key, team.as_ref(), value.as_ref())?;
        self.config_view(team)
    }

    async fn config_team(&self, call: &Call, global: Option<bool>) -> Result<Option<Name>> {
        Ok(if global == Some(true) { None } else { Some(self.roster(call).await?.team) })
    }

    async fn roster(&self, call: &Call) -> Result<Roster> {
        let input = json!({ "team": call.input["team"] });
        let call = Call { op: OpName::ListAgents, input, acting: call.acting.clone() };
        serde_json::from_value(self.hub.call(call).await?.output).map_err(Error::internal)
    }

    fn config_view(&self, team: Option<Name>) -> Result<ConfigView> {
        let loaded = self.config.reload()?;
        let lookup = |&key| loaded.config.lookup(key, team.as_ref().map(Name::as_str));
        let settings = Key::ALL.iter().map(lookup).collect();
        let path = self.config.path.display().to_string();
        Ok(ConfigView { path, team, settings, ignored: loaded.ignored })
    }
}

/// A hook can say that a turn, or its subagent, has moved to another folder. So can a model, so that
/// is believed only within the seat's own repository.
fn folder_of_tool_call(seat: &Seat, input: &Value) -> String {
    let own = seat.cwd();
    let is_near = |said: &&str| folder::of(said.as_ref()).root == folder::of(own.as_ref()).root;
    input["origin"]["cwd"].as_str().filter(is_near).map_or(own.clone(), str::to_owned)
}

fn only_the_owner(op: OpName) -> Error {
    Error::new(
        Code::Forbidden,
        format!("only the owner may call `{op}`, and this runs as an agent"),
    )
}
