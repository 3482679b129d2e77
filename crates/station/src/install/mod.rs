//! Adding Crewline to clients' settings, and removing it.
//!
//! Each client's module says what its files should contain. All of a client's changes are planned
//! before any is made, so a dry run shows the real plan, and a refusal leaves the files unchanged.

mod connection;
mod doctor;
mod plan;
mod read_only;
pub mod windows;

use std::path::Path;

use crewline_protocol::{ClientId, Result};

pub use self::connection::{Connected, Connection, Transport, read_token};
pub use self::plan::{Action, Change, Plan, Skipped};
pub use self::windows::OpenWindow;
use crate::client::setup::servers::AddedBy;
use crate::client::setup::{Draft, Installer};
use crate::clients::ClientNames;
use crate::clients::{config_dir, has_settings, setup};
use crate::home::folder;
use crate::home::install_record::InstallRecord;
use crate::home::signs::Signs;

impl Installer {
    /// Whether the client's program or its settings are on this machine.
    pub fn finds(&self, client: ClientId) -> bool {
        has_settings(client, &self.vars) || self.on_path(client.label().as_str()).is_some()
    }

    /// Plans an install. It replaces the client's connection to a hub, if there is one.
    pub fn plan_install(&self, client: ClientId) -> Result<Plan> {
        let (setup, dir) = (setup(client)?, config_dir(client, &self.vars)?);
        let (record, mut draft) = (InstallRecord::load(&self.home)?, Draft::default());
        for file in (setup.servers.files)(&dir, &self.vars) {
            let was_made = record.made(client, &dir, &file);
            setup.servers.remove_entry(&mut draft, &file, &[AddedBy::Connect], was_made)?;
        }
        draft.mark_as_cleanups();
        draft.extend((setup.with_crewline)(&dir, self, &draft)?);
        draft.extend(connection::without_secrets(&self.secrets_of(client, &dir)));
        Plan::new(client, dir, draft, &record).map(Plan::without_removals_if_incomplete)
    }

    /// Plans an uninstall for the client's current settings folder and each other recorded folder.
    pub fn plan_uninstall(&self, client: ClientId) -> Result<Vec<Plan>> {
        let (setup, record) = (setup(client)?, InstallRecord::load(&self.home)?);
        let mut dirs = vec![config_dir(client, &self.vars)?];
        let elsewhere = record
            .all_dirs_of(client)
            .filter(|dir| folder::resolved(dir) != folder::resolved(&dirs[0]));
        dirs.extend(elsewhere.map(Path::to_owned).collect::<Vec<_>>());
        let mut plans = Vec::<Plan>::new();
        for dir in dirs {
            let mut draft = self.without_install(client, &dir, &record)?;
            let files = (setup.servers.files)(&dir, &self.vars).into_iter();
            for file in files.chain(record.server_files(client, &dir)) {
                let was_made = record.made(client, &dir, &file);
                setup.servers.remove_entry(&mut draft, &file, AddedBy::ALL, was_made)?;
            }
            draft.extend(
                self.all_secrets_of(client).flat_map(|it| connection::without_secrets(&it)),
            );
            let mut plan = Plan::new(client, dir, draft, &record)?;
            // A file outside the settings folders shows up in every plan, so keep only the first.
            let earlier = || plans.iter().flat_map(|plan| &plan.changes);
            plan.changes.retain(|change| earlier().all(|it| it.path != change.path));
            let earlier = || plans.iter().flat_map(|plan| &plan.skipped);
            plan.skipped.retain(|skipped| earlier().all(|it| it.path != skipped.path));
            plans.push(plan);
        }
        Ok(plans)
    }

    /// Drafts the client's files without what `install` adds, except for the MCP server entry.
    fn without_install(
        &self,
        client: ClientId,
        dir: &Path,
        record: &InstallRecord,
    ) -> Result<Draft> {
        let was_made = |file: &Path| record.made(client, dir, file);
        let mut draft = Draft::default();
        draft.extend((setup(client)?.without_crewline)(dir, &self.vars, &was_made)?);
        Ok(draft)
    }

    /// Carries out a plan to install or to connect. Changes that fail move to its `skipped`.
    pub fn install(&self, plan: &mut Plan) -> Result<()> {
        // Record first, so that an interrupted install can still be undone.
        let mut record = InstallRecord::load(&self.home)?;
        record.add(&plan.installation());
        record.save(&self.home)?;
        if !plan.changes.is_empty() {
            Signs::of(&self.home).forget(plan.client);
        }
        plan.carry_out(&record);
        for change in plan.changes.iter().filter(|change| change.restores_mode()) {
            record.forget_mode(plan.client, &plan.dir, &change.path);
        }
        record.save(&self.home)
    }

    /// Carries out all the plans for one client. Changes that fail move to their `skipped`.
    pub fn uninstall(&self, client: ClientId, plans: &mut [Plan]) -> Result<()> {
        let mut record = InstallRecord::load(&self.home)?;
        plans.iter_mut().for_each(|plan| plan.carry_out(&record));
        // The next `uninstall` needs the record to find what is left.
        if plans.iter().all(|plan| plan.skipped.is_empty()) {
            record.remove(client);
        }
        Signs::of(&self.home).forget(client);
        record.save(&self.home)
    }

    /// Lists the client's windows that use the settings that this installer changes.
    pub fn open_windows(&self, client: ClientId) -> Vec<OpenWindow> {
        let ours = config_dir(client, &self.vars).ok();
        let mut windows = windows::open_windows(client, &self.vars);
        windows.retain(|window| Some(&window.config_dir) == ours.as_ref());
        windows
    }

    /// Lists the client's windows that use another settings folder, which lacks Crewline.
    pub fn windows_left_out(&self, client: ClientId) -> Vec<OpenWindow> {
        let ours = config_dir(client, &self.vars).ok();
        let mut windows = windows::open_windows(client, &self.vars);
        windows.retain(|it| Some(&it.config_dir) != ours.as_ref() && it.lacks_crewline());
        windows
    }
}
