//! The calls over HTTP that the hub passes to the station on its own machine: manual registration, which
//! names a process or a pane, and the dashboard's calls about an agent's files.

use crewline_protocol::ops::{
    Done, ManualFields, OpName, Policy, RegisterAgent, RegisterClaudeSelf, Registered, Scope,
    parse_input, to_json,
};
use crewline_protocol::{Answer, Call, Code, Error, Result, Who};
use serde_json::{Value, json};

use crate::Hub;
use crate::call::caller;
use crate::call::context::Cx;
use crate::seats::remote_channels::key_of;
use crate::store::AgentKind;

impl Hub {
    /// Runs a call that came over HTTP with a token.
    pub(super) async fn call_over_http(&self, call: Call) -> Result<Answer> {
        if call.op.is_manual(&call.input)
            && !call.op.has(Policy::ForDashboard)
            && let Some(answer) = self.bind_remote_channel(&call).await?
        {
            return Ok(answer);
        }
        self.call_here_or_at_station(call).await
    }

    async fn call_here_or_at_station(&self, call: Call) -> Result<Answer> {
        let Some(station) = self.0.station.get().filter(|_| call.op.is_manual(&call.input)) else {
            return self.call(call).await;
        };
        let (Who::Token(token) | Who::Bound { token, .. }) = call.acting.who.clone() else {
            return self.call(call).await;
        };
        let bearer = self
            .0
            .store
            .read(move |tx| tx.bearer(&token))
            .await?
            .ok_or_else(caller::wrong_token)?;
        let has_scope = match call.op.has(Policy::ForDashboard) {
            // A paired device's credential does not reach another machine's files.
            true => {
                matches!(bearer.scope, Scope::Owner | Scope::Browser) && bearer.device_id.is_none()
            }
            false => !matches!(bearer.scope, Scope::Team | Scope::Browser),
        };
        if bearer.owner_id != self.0.owner || !has_scope {
            if call.op == OpName::RegisterAgent
                && parse_input(&call.input).is_ok_and(ManualFields::is_description_only)
            {
                return self.call(call).await;
            }
            let cause = format!(
                "`{}` is about the hub's own machine, which this token is not for",
                call.op
            );
            return Err(Error::new(Code::Forbidden, cause).hint(
                match call.op.has(Policy::ForDashboard) {
                    true => "Run the command on that agent's machine.",
                    false => "Pair your machine with `crewline start`, and call it there.",
                },
            ));
        }
        station.call(call).await
    }

    /// Runs a call that binds a channel, if that channel is open on this hub with the same token.
    ///
    /// Returns `None` for any other call, and for a channel that only a station can know.
    async fn bind_remote_channel(&self, call: &Call) -> Result<Option<Answer>> {
        let in_delivery = call.input["delivery"]["channel_session_id"].as_str();
        let id = in_delivery.or(call.input["channel_session_id"].as_str());
        let Some(key) = id.and_then(|id| key_of(&call.acting.who, id)) else { return Ok(None) };
        let sought = key.clone();
        if self.0.store.read(move |tx| tx.mcp_caller(&sought)).await?.is_none() {
            return Ok(None);
        }
        let registered = match call.op {
            OpName::BindChannel => None,
            OpName::RegisterAgent | OpName::RegisterClaudeSelf => {
                let (op, input) = (OpName::RegisterAgent, without_channel(call)?);
                let register = Call { op, input, acting: call.acting.clone() };
                let output = self.call_here_or_at_station(register).await?.output;
                Some(serde_json::from_value::<Registered>(output).map_err(Error::internal)?)
            }
            _ => return Ok(None),
        };
        let named = registered.as_ref().map(|it| it.agent_id);
        let cx = Cx::new(self, OpName::BindChannel, &json!({}), call.acting.clone())?;
        let bound = cx.write(move |work, caller| {
            let agent =
                named.or((!caller.is_owner()).then_some(caller.agent.id)).ok_or_else(|| {
                    Error::new(Code::NotRegistered, "only an agent can be woken, and you are none")
                })?;
            // The bridge is waiting on the previously bound agent, or else on the owner, so hint
            // both.
            let earlier = work.mcp_caller(&key)?.and_then(|binding| binding.agent_id);
            earlier.into_iter().for_each(|agent| work.hint(agent));
            work.hint(work.builtin_agent(caller.agent.owner_id, AgentKind::Human)?.id);
            work.save_mcp_caller(&key, Some(agent), work.now)
        });
        bound.await?;
        let output = match registered {
            Some(registered) => to_json(Registered { hint: None, ..registered }),
            None => to_json(Done { ok: true }),
        };
        Ok(Some(Answer { output, handover: None }))
    }
}

/// Returns a registration's input as that of `register_agent`, with no channel in it.
fn without_channel(call: &Call) -> Result<Value> {
    let mut register: RegisterAgent = match call.op {
        OpName::RegisterClaudeSelf => parse_input::<RegisterClaudeSelf>(&call.input)?.into(),
        _ => parse_input(&call.input)?,
    };
    (register.manual.channel_session_id, register.manual.delivery) = (None, None);
    let mut input = to_json(register);
    (input["team"], input["key"]) = (call.input["team"].clone(), call.input["key"].clone());
    Ok(input)
}
