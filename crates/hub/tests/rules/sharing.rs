//! Fixture helpers for other owners and for remote stations.

use crewline_protocol::{DeviceId, Name, Who};

use super::runs::Runner;
use crate::fixture::*;

impl Crew {
    /// A new owner, at a station of their own.
    pub fn person(&self, name: &str) -> Actor<'_> {
        let token = text(&self.owner().call("add_owner", json!({ "name": name }))["token"]);
        self.owner().at_station(token, DeviceId(name.bytes().map(i64::from).sum()))
    }

    /// The hub's own owner on a paired device called `laptop`, in the team `room`.
    pub fn paired_device(&self) -> Actor<'_> {
        let (name, hub) = (Name::from_folder("laptop"), self.next_replica());
        let asked = self.runtime.block_on(hub.ask_to_pair(name, "192.0.2.1".into())).unwrap();
        self.owner().call("approve_device", json!({ "code": asked.1 }));
        let paired = self.runtime.block_on(self.next_replica().collect_pairing(asked.0)).unwrap();
        self.owner().at_station(paired.access_token, paired.device).in_team("room")
    }
}

impl<'a> Actor<'a> {
    fn at_station(mut self, token: String, device: DeviceId) -> Self {
        (self.station, self.acting.device) = (Some(token), Some(device));
        self
    }

    pub fn in_team(mut self, team: &str) -> Self {
        self.acting.team = Some(team.into());
        self
    }

    /// A program with a token and no seat.
    pub fn issue_agent(&self, name: &str, include_cross_owner: bool) -> Actor<'a> {
        let issued = self.call(
            "issue_token",
            json!({ "name": name, "include_cross_owner": include_cross_owner }),
        );
        self.crew.actor(Who::Token(text(&issued["token"])))
    }

    pub fn open_window(&self, name: Option<&str>) -> Actor<'a> {
        self.crew
            .join_at(&self.at_same_station(Who::Station), |join| join.name = name.map(Into::into))
            .unwrap()
    }

    /// A runner with write access.
    pub fn open_runner(&self, name: &str, include_cross_owner: bool) -> Runner<'a> {
        let opening = json!({
            "name": name, "holder": name, "device": self.acting.device, "client": "codex", "mode": "write",
            "cwd": "/src/api", "include_cross_owner": include_cross_owner,
        });
        Runner(self.crew.actor(Who::Token(text(&self.call("open_run", opening)["token"]))))
    }
}
