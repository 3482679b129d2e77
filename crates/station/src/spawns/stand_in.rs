//! Stand-ins: the read-only agents that answer for a client that has no window open.

use crewline_protocol::ops::{GetRunner, Mode, SpawnAgent, Spawned};
use crewline_protocol::{ClientKind, Result};
use serde_json::Value;

use crate::calls::Asker;
use crate::{Station, folder, headless, install};

impl Station {
    /// For a question to a client that nobody has open. Gives what its asker is to be told.
    pub(crate) async fn stand_in_for(&self, asker: &Asker, to: &str) -> Result<Option<String>> {
        let is_named = |client: &&ClientKind| client.label().key() == to.trim().to_lowercase();
        let Some(&client) = ClientKind::ALL.iter().find(is_named) else { return Ok(None) };
        let vars = asker.vars();
        // One that has no settings has never been signed in to.
        let is_installed = headless::check(client, Mode::ReadOnly, &vars).is_ok()
            && install::has_settings(client, &vars);
        if !is_installed {
            return Ok(None);
        }
        let is_elsewhere =
            |cwd: &std::path::Path| folder::checkout(cwd) != folder::checkout(&asker.cwd());
        let asked = SpawnAgent { client: client.to_string(), ..SpawnAgent::default() };
        if let Some(Spawned { name, cwd, .. }) =
            self.spawn(asker, asked, &Value::Null, true).await?
        {
            let (title, mut windows) =
                (client.title(), install::open_windows(client, &vars).into_iter());
            let started = format!("{name} was started headless and read-only in {cwd}");
            return Ok(Some(match windows.find(|it| !is_elsewhere(&it.cwd)) {
                None => format!("No {title} window is open, so {started}."),
                Some(install::OpenWindow { pid, .. }) => format!(
                    "The {title} window here (pid {pid}) has not joined, so {started}. To have it \
                     join, run `crewline install` and restart it."
                ),
            }));
        }
        let earlier = self.ask_for(asker, GetRunner { name: to.to_owned() }).await.ok();
        Ok(earlier.filter(|it| it.is_stand_in && is_elsewhere(it.cwd.as_ref())).map(|it| {
            format!(
                "{} runs headless in {}, which is not your checkout. Attach what it should read, \
                 or spawn one here.",
                it.name, it.cwd
            )
        }))
    }
}
