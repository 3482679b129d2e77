//! Giving a client a hub's address and an agent's token, in place of this machine's daemon.
//!
//! The client calls the hub itself where that is safe and can work. Otherwise it runs the bridge,
//! and the token stays in the Crewline home.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crewline_protocol::{ClientId, Code, Error, Result};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Action, Plan, read_only};
use crate::client::setup::json_list::invalid;
use crate::client::setup::servers::{ADDED_BY_HEADER, AddedBy, Bridge, ServerEntry};
use crate::client::setup::{Draft, FileEdit, Installer};
use crate::clients::ClientNames;
use crate::clients::{config_dir, setup};
use crate::home::folder;
use crate::home::install_record::InstallRecord;
use crate::sys::files::{follow_links, split_mark};

const TOKEN: &str = "token";
const CA: &str = "ca.pem";
const IGNORE: &str = ".gitignore";

pub struct Connection {
    /// The hub's URL, without a trailing slash.
    pub hub: String,
    pub token: String,
    /// The certificate file of a private certificate authority.
    pub ca: Option<PathBuf>,
}

/// A client's current connection to a hub.
pub struct Connected {
    pub file: PathBuf,
    pub connection: Connection,
    /// The bridge's program, or `None` if the client calls the hub itself.
    pub program: Option<PathBuf>,
}

crewline_protocol::words! {
    pub enum Transport { Http = "http", Stdio = "stdio" }
}

impl Installer {
    /// Plans a connection. It replaces what `install` added, so the client has one Crewline server.
    pub fn plan_connect(&self, client: ClientId, to: &Connection) -> Result<(Plan, Transport)> {
        let (servers, dir) = (&setup(client)?.servers, config_dir(client, &self.vars)?);
        let record = InstallRecord::load(&self.home)?;
        let mut draft = self.without_install(client, &dir, &record)?;
        draft.mark_as_cleanups();
        draft.extend((servers.connect_edits)(&dir)?);
        let file = servers.file_for_entry(&draft, &dir, &self.vars)?;

        // Check the folder too, because clients keep backups of the file there.
        let is_exposed = is_in_repository(&file) || is_in_repository(&dir);
        // An entry for a read-only file is printed, and may be copied to a store that others can
        // read.
        let is_exposed = is_exposed || read_only::obstacle(&file, Action::Update).is_some();
        let secrets = self.secrets_of(client, &dir);
        let (entry, transport) = match servers.http.filter(|_| to.ca.is_none() && !is_exposed) {
            Some(http) => {
                let bearer = format!("Bearer {}", to.token);
                let headers = json!({ "Authorization": bearer, ADDED_BY_HEADER: AddedBy::Connect });
                draft.extend(without_secrets(&secrets));
                draft.private = Some(file.clone());
                (http(&url_for(&to.hub, client), headers), Transport::Http)
            }
            None => {
                draft.extend(with_secrets(&secrets, to)?);
                draft.private = Some(secrets.join(TOKEN));
                let bridge = Bridge::new(self, AddedBy::Connect, bridge_args(&secrets, to));
                ((servers.stdio)(bridge), Transport::Stdio)
            }
        };
        draft.extend([servers.with_entry(&draft, &file, &entry)?]);
        let plan = Plan::new(client, dir, draft, &record)?.without_removals_if_incomplete();
        Ok((Plan { is_connection: true, server_file: Some(file), ..plan }, transport))
    }

    /// Reads the client's current connection from its server entry, which is what the client uses.
    pub fn connected(&self, client: ClientId) -> Result<Option<Connected>> {
        let (servers, dir) = (&setup(client)?.servers, config_dir(client, &self.vars)?);
        for file in (servers.files)(&dir, &self.vars) {
            let entry = servers.ours_in(&Draft::default(), &file)?;
            if let Some(entry) = entry.filter(|it| it.added_by() == Some(AddedBy::Connect)) {
                let connection = connection_in(&file, &entry)
                    .map_err(|error| error.hint("Run `crewline connect` again."))?;
                let program = entry.words().first().map(PathBuf::from);
                return Ok(Some(Connected { file, connection, program }));
            }
        }
        Ok(None)
    }

    /// Returns the folder for a connection's secrets. Each config folder of a client has its own,
    /// since each can be a different agent.
    pub(super) fn secrets_of(&self, client: ClientId, dir: &Path) -> PathBuf {
        let hash = Sha256::digest(dir.as_os_str().as_bytes());
        let short = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
        self.home.connections().join(format!("{client}.{short:08x}"))
    }

    pub(super) fn all_secrets_of(&self, client: ClientId) -> impl Iterator<Item = PathBuf> {
        let folders = fs::read_dir(self.home.connections()).into_iter().flatten().flatten();
        let folders = folders.map(|folder| folder.path());
        folders.filter(move |path| path.file_stem().is_some_and(|stem| stem == client.as_str()))
    }
}

/// Returns the MCP URL for a client. The hub adapts its waits and wording to the client in the
/// path.
fn url_for(hub: &str, client: ClientId) -> String {
    format!("{hub}/mcp/{}", client.label())
}

fn bridge_args(secrets: &Path, to: &Connection) -> Vec<String> {
    let path = |name| secrets.join(name).to_string_lossy().into_owned();
    let args = ["serve".into(), "--hub".into(), to.hub.clone(), "--token-file".into(), path(TOKEN)];
    args.into_iter().chain(to.ca.iter().flat_map(|_| ["--ca".into(), path(CA)])).collect()
}

fn connection_in(file: &Path, entry: &ServerEntry) -> Result<Connection> {
    let broken = || invalid(file, "Crewline's entry lacks its hub or its token");
    if let Some(url) = entry.url() {
        let (hub, _) = url.rsplit_once("/mcp").ok_or_else(broken)?;
        let token = entry.token().ok_or_else(broken)?;
        return Ok(Connection { hub: hub.to_owned(), token: token.to_owned(), ca: None });
    }
    let words = entry.words();
    let after = |flag| words.iter().skip_while(|word| **word != flag).nth(1).copied();
    Ok(Connection {
        hub: after("--hub").ok_or_else(broken)?.to_owned(),
        token: read_token(after("--token-file").ok_or_else(broken)?.as_ref())?,
        ca: after("--ca").map(PathBuf::from),
    })
}

pub fn read_token(path: &Path) -> Result<String> {
    let text = crate::sys::files::read_credential(path)?;
    match split_mark(&text).1.trim() {
        token if !token.is_empty() && token.bytes().all(|it| it.is_ascii_graphic()) => {
            Ok(token.to_owned())
        }
        _ => Err(Error::new(Code::InvalidInput, format!("{} holds no token", path.display()))
            .hint("Put in it only what `crewline token NAME` prints on the hub.")),
    }
}

fn with_secrets(folder: &Path, to: &Connection) -> Result<[FileEdit; 3]> {
    Ok([
        // A home that Crewline did not create has no `.gitignore` of its own.
        (folder.join(IGNORE), Some("*\n".to_owned())),
        (folder.join(TOKEN), Some(format!("{}\n", to.token))),
        (folder.join(CA), to.ca.as_deref().map(crate::sys::files::read_credential).transpose()?),
    ])
}

pub(super) fn without_secrets(folder: &Path) -> [FileEdit; 3] {
    [TOKEN, CA, IGNORE].map(|name| (folder.join(name), None))
}

/// Whether a path or its link target is in a Git work tree. The path need not exist yet.
///
/// The link's own place counts too, since some clients save a file by replacing it.
pub(crate) fn is_in_repository(path: &Path) -> bool {
    let places = [path.to_owned(), path.parent().unwrap_or(path).to_owned(), follow_links(path)];
    let mut nearest = places.iter().filter_map(|it| it.ancestors().find(|it| it.exists()));
    nearest.any(|it| folder::checkout(it).is_some())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;
    use crate::home::Home;

    #[test]
    fn private_ca_uses_bridge_with_copied_certificate() {
        let root = tempfile::tempdir().unwrap();
        let (ca, hub) = (root.path().join("given.pem"), "https://hub.example:8443/crew");
        fs::write(&ca, "the certificate").unwrap();
        let installer = Installer {
            home: Home::locate(Some(root.path().join("state"))).unwrap(),
            program: "/bin/crewline".into(),
            vars: [("HOME".into(), root.path().to_string_lossy().into())].into(),
        };
        let to = Connection { hub: hub.into(), token: "crew_secret".into(), ca: Some(ca) };
        for client in crate::clients::installable() {
            let (mut plan, transport) = installer.plan_connect(client, &to).unwrap();
            assert_eq!(transport, Transport::Stdio);
            installer.install(&mut plan).unwrap();

            let Connected { file, connection, .. } = installer.connected(client).unwrap().unwrap();
            assert_eq!((connection.hub.as_str(), &connection.token), (hub, &to.token));
            assert!(!fs::read_to_string(&file).unwrap().contains(&to.token));
            let secrets = installer.secrets_of(client, &plan.dir);
            let [token, ca] = [TOKEN, CA].map(|name| secrets.join(name).display().to_string());
            let entry = setup(client).unwrap().servers.ours_in(&Draft::default(), &file);
            assert_eq!(
                entry.unwrap().unwrap().words(),
                ["/bin/crewline", "serve", "--hub", hub, "--token-file", &token, "--ca", &ca]
            );
            assert_eq!(fs::read_to_string(&ca).unwrap(), "the certificate");
            for file in [token, ca] {
                assert_eq!(fs::metadata(file).unwrap().permissions().mode() & 0o777, 0o600);
            }
        }
        installer.home.delete().unwrap();
        assert!(!installer.home.path().exists());
    }
}
