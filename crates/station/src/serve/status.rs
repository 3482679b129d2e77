//! The operations that report on the daemon and its pairing.

use crewline_protocol::ops::{Done, Listening, Probe, Status};
use crewline_protocol::{Code, Error, Result};

use super::Station;

impl Station {
    pub(crate) async fn check_signature(&self) -> Result<Done> {
        if self.verified_link.is_none() {
            return Err(Error::new(Code::NotPaired, "this machine is paired with no hub"));
        }
        let nonce = format!("{:032x}", fastrand::u128(..));
        self.hub.ask(Probe { nonce: nonce.clone() }).await.map(|echo| Done { ok: echo == nonce })
    }

    pub fn status(&self) -> Status {
        let (bindings, outage) = (
            self.supervisor.listener.bindings(),
            self.verified_link.as_ref().and_then(|it| it.problem()),
        );
        let connected = self.verified_link.as_ref().is_none_or(|it| it.is_connected());
        let revoked = outage.as_ref().is_some_and(|it| it.code == Code::DeviceRevoked);
        let problem = outage
            .or(self.supervisor.listener.problem())
            .map(|it| format!("{}. {}", it.message, it.hint));
        let is_wanted = self.verified_link.is_some() || !bindings.is_empty() || problem.is_some();
        let (dry_run, in_turn) =
            (self.supervisor.listener.is_dry_run(), self.supervisor.has_running_turn());
        let listener = Listening { running: true, connected, revoked, dry_run, problem };
        Status { bindings, in_turn, listener: is_wanted.then_some(listener), ..self.status.clone() }
    }
}
