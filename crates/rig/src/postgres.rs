//! A throwaway PostgreSQL server on loopback.
//!
//! The role `crew` needs no password, and `guarded` needs [`Postgres::PASSWORD`]. Neither is a
//! superuser.

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::process::children;
use crate::reaper::Reaper;
use crate::{Authority, Signal, alive, eventually, installed, lock, signal};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

const ACCESS: &str = "local all all trust
host all crew 127.0.0.1/32 trust
host all guarded 127.0.0.1/32 scram-sha-256
hostssl all certified 127.0.0.1/32 cert
";

/// A running server. Dropping it, or the death of the test, ends the server and deletes its files.
pub struct Postgres {
    root: PathBuf,
    port: u16,
    server: Mutex<Option<Child>>,
    databases_made: AtomicU32,
    reaper: Reaper,
}

impl Postgres {
    pub const PASSWORD: &str = "open-s@same";

    /// Starts a server with `fsync` off, which loses nothing unless the machine itself fails.
    pub fn start() -> Self {
        Self::start_in(Path::new("/tmp"), "fsync = off")
    }

    /// Starts a server under `folder`. `settings` are lines of postgresql.conf.
    pub fn start_in(folder: &Path, settings: &str) -> Self {
        let root = tempfile::Builder::new()
            .prefix("pg")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(folder);
        let root = root.expect("create PostgreSQL's folder").keep();
        // The port is below the kernel's ephemeral range, so that it is still free after a restart.
        let mut ports = std::iter::repeat_with(|| fastrand::u16(10_000..20_000));
        let port = ports.find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok());
        let postgres = Self {
            // SIGQUIT makes PostgreSQL exit at once, and still end its children and free its shared
            // memory.
            reaper: Reaper::watch(&root, "QUIT"),
            port: port.expect("the search is endless"),
            root,
            server: Mutex::default(),
            databases_made: AtomicU32::new(0),
        };
        chown_to_server_user(&postgres.root);
        let initdb = ["--no-sync", "--username=rig", "--encoding=UTF8", "--locale=C", "data"];
        finish(postgres.program("initdb").args(initdb), "");
        postgres.write("data/pg_hba.conf", ACCESS);
        // The superuser is trusted on the socket, which only this user can reach. The socket's path
        // goes through `/proc/self/cwd`, because the full path could be too long.
        let port = postgres.port;
        let settings = format!(
            "port = {port}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = '/proc/self/cwd'
             max_connections = 200\ndynamic_shared_memory_type = mmap\n{settings}\n"
        );
        postgres.write("data/postgresql.auto.conf", &settings);
        postgres.start_again();
        let roles = "CREATE ROLE crew LOGIN; CREATE ROLE certified LOGIN IN ROLE crew;
                     CREATE ROLE guarded LOGIN IN ROLE crew PASSWORD";
        postgres.sql("postgres", &format!("{roles} '{}'", Self::PASSWORD));
        postgres
    }

    pub fn version() -> String {
        let line = finish(Command::new(installed::postgres().join("postgres")).arg("-V"), "");
        line.split_whitespace().nth(2).expect("a version").to_owned()
    }

    /// Makes an empty database, and returns its name.
    pub fn new_database(&self) -> String {
        let name = format!("db{}", self.databases_made.fetch_add(1, Ordering::Relaxed));
        self.sql("postgres", &format!("CREATE DATABASE {name} OWNER crew"));
        name
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://crew@127.0.0.1:{}/{database}", self.port)
    }

    /// Runs a script as the superuser, in Crewline's schema, and returns the rows as lines.
    #[track_caller]
    pub fn sql(&self, database: &str, script: &str) -> String {
        let mut psql = self.program("psql");
        psql.args(["-XAtq", "--set=ON_ERROR_STOP=1", database]);
        finish(psql.env("PGOPTIONS", "-c search_path=crewline"), script).trim().to_owned()
    }

    /// Returns a script that recreates the database's contents.
    pub fn dump(&self, database: &str) -> String {
        let dump = finish(self.program("pg_dump").args(["--no-owner", database]), "");
        // Comments name the server, and only recent versions of psql know `\restrict`.
        let is_kept = |line: &&str| {
            !["--", "\\restrict", "\\unrestrict"].iter().any(|it| line.starts_with(it))
        };
        dump.lines()
            .filter(is_kept)
            .filter(|line| !line.is_empty())
            .map(|line| format!("{line}\n"))
            .collect()
    }

    /// Turns TLS on, as `localhost`. Returns the folder with `ca.crt`, the `client.crt` and
    /// `client.key` of the role `certified`, and `other.crt`, an authority that signed nothing.
    pub fn use_tls(&self) -> PathBuf {
        let [authority, _] = ["ca", "other"].map(|name| {
            let authority = Authority::new(name);
            self.write(&format!("{name}.crt"), &authority.pem());
            authority
        });
        for (file, name) in [("data/server", "localhost"), ("client", "certified")] {
            let (certificate, key) = authority.certify(name);
            self.write(&format!("{file}.crt"), &certificate);
            self.write(&format!("{file}.key"), &key);
        }
        self.sql(
            "postgres",
            "ALTER SYSTEM SET ssl = on; ALTER SYSTEM SET ssl_ca_file = '../ca.crt'",
        );
        self.kill();
        self.start_again();
        self.root.clone()
    }

    /// The server and each of its children.
    pub fn pids(&self) -> Vec<u32> {
        let server = lock(&self.server).as_ref().expect("the server is running").id();
        [vec![server], children(server)].concat()
    }

    /// Ends every process with SIGKILL, so that the next start has to recover.
    pub fn kill(&self) {
        // Suspend the server first, so that it cannot start a child that would be missed.
        signal(self.pids()[0], Signal::STOP);
        let pids = self.pids();
        pids.iter().for_each(|pid| signal(*pid, Signal::KILL));
        lock(&self.server).take().expect("the server is running").wait().expect("reap the server");
        eventually("PostgreSQL to die", || !pids.iter().any(|pid| alive(*pid)));
    }

    pub fn start_again(&self) {
        let log = File::options().append(true).create(true).open(self.root.join("log"));
        let mut command = self.program("postgres");
        command.args(["-D", "data"]).stdout(Stdio::null()).stderr(log.expect("open the log"));
        let mut server = command.process_group(0).spawn().expect("start PostgreSQL");
        eventually("PostgreSQL to serve", || {
            let ended = server.try_wait().expect("look at the server");
            assert!(ended.is_none(), "PostgreSQL ended: {}", self.log());
            self.program("pg_isready")
                .args(["-qd", "postgres"])
                .status()
                .expect("run pg_isready")
                .success()
        });
        *lock(&self.server) = Some(server);
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.root.join("log")).unwrap_or_default()
    }

    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(installed::postgres().join(name));
        command.env_clear().current_dir(&self.root).stdin(Stdio::null());
        command.env("PGHOST", "/proc/self/cwd/data").env("PGPORT", self.port.to_string());
        command
            .env("HOME", self.root.join("home"))
            .envs([("PGUSER", "rig"), ("PATH", "/usr/bin:/bin")]);
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    fn write(&self, file: &str, text: &str) {
        let path = self.root.join(file);
        fs::write(&path, text).expect("write one of PostgreSQL's files");
        fs::set_permissions(&path, Permissions::from_mode(0o600)).expect("make a file private");
        chown_to_server_user(&path);
    }
}

fn chown_to_server_user(path: &Path) {
    if rustix::process::geteuid().is_root() {
        chown(path, Some(NOBODY), Some(NOBODY)).expect("give a file to PostgreSQL's user");
    }
}

#[track_caller]
fn finish(command: &mut Command, input: &str) -> String {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.expect("run one of PostgreSQL's programs, in a folder that it can enter");
    // A write error is ignored: if the program has already failed, the assertion below says why.
    let _ = child.stdin.take().expect("stdin is piped").write_all(input.as_bytes());
    let output = child.wait_with_output().expect("wait for one of PostgreSQL's programs");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.reaper.reap();
        let _ = lock(&self.server).take().map(|mut server| server.wait());
    }
}
