//! One thread's queue on disk, changed only by running the window's own Codex.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{ChildStdin, ChildStdout, Command};

use crate::clients::codex::HOME_VAR;
use crate::seats::frame;

const CLEAR_TIMEOUT: Duration = Duration::from_secs(15);
/// The stub home's config. Without these settings, Codex uses the network as it starts.
const STUB_CONFIG: &str = "[analytics]\nenabled = false\n[features]\nplugins = false\n";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Queue {
    pub program: PathBuf,
    pub home: PathBuf,
    /// The file that the window polls.
    pub database: PathBuf,
    pub thread: String,
    pub has_rollout: bool,
}

impl Queue {
    /// Queues `fixed_text`. It is passed as an argument, so anyone on the machine can see it.
    pub async fn add(&self, fixed_text: &str) -> io::Result<()> {
        // No profile can be passed, since Codex refuses one while its shared daemon runs. If the
        // config does not load without the profile, fall back to the stub home.
        if self.has_rollout && self.database.parent() == Some(&self.home) {
            match self.add_in(&self.home, fixed_text).await {
                Ok(()) => return Ok(()),
                Err(error) => tracing::info!(%error, "`codex queue` failed in the window's home"),
            }
        }
        self.add_in(self.stub_home()?.path(), fixed_text).await
    }

    async fn add_in(&self, home: &Path, fixed_text: &str) -> io::Result<()> {
        let mut command = self.codex(home);
        command.args(["queue", "--thread", &self.thread, "--message", fixed_text]);
        let output = command.stdin(Stdio::null()).output().await?;
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let mut lines = said.lines().skip_while(|line| !line.starts_with("Error"));
        let cause = lines.next().map_or(output.status.to_string(), str::to_owned);
        Err(io::Error::other(
            cause.chars().filter(|c| !c.is_control()).take(300).collect::<String>(),
        ))
    }

    /// Removes Crewline's notices, and leaves whatever else is queued. It runs an app-server,
    /// because no `codex` command does this.
    pub async fn clear(&self) -> io::Result<()> {
        let stub_home = self.stub_home()?;
        let mut command = self.codex(stub_home.path());
        command
            .arg("app-server")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (input, output) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let server = QueueServer { input, output: BufReader::new(output).lines() };
        let cleared = async {
            let cleared = self.delete_notices(server).await;
            // The app-server exits when its input closes, and may write to its home until then.
            child.wait().await.and(cleared)
        };
        tokio::time::timeout(CLEAR_TIMEOUT, cleared).await?
    }

    async fn delete_notices(&self, mut server: QueueServer) -> io::Result<()> {
        let hello = json!({
            "clientInfo": { "name": "crewline", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": { "experimentalApi": true },
        });
        server.call("initialize", hello).await?;
        server.write(json!({ "method": "initialized" })).await?;
        let (mut notices, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let params = json!({ "threadId": self.thread, "cursor": cursor });
            let mut page = server.call("thread/queue/list", params).await?;
            let entries = page["data"].as_array().into_iter().flatten();
            notices.extend(entries.filter(|it| is_notice(it)).map(|it| it["id"].clone()));
            cursor = page["nextCursor"].take();
            if cursor.is_null() {
                break;
            }
        }
        for id in notices {
            let params = json!({ "threadId": self.thread, "queuedSubmissionId": id });
            server.call("thread/queue/delete", params).await?;
        }
        Ok(())
    }

    fn codex(&self, home: &Path) -> Command {
        let mut command = Command::new(&self.program);
        // Clear the daemon's variables, which are not the window's, and avoid any project's config.
        command.env_clear().env(HOME_VAR, home).current_dir("/").kill_on_drop(true);
        command.envs(
            ["HOME", "PATH", "TMPDIR"]
                .into_iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command
    }

    /// A throwaway Codex home that shares nothing with the window's but the queue.
    ///
    /// Codex refuses to queue for a thread with no rollout, though the window would accept the
    /// message. This home has a stub rollout, so that none has to be faked in the user's home. An
    /// app-server that runs here also starts nothing that the user has configured.
    fn stub_home(&self) -> io::Result<TempDir> {
        let private = Permissions::from_mode(0o700);
        let home = tempfile::Builder::new().prefix("crewline-").permissions(private).tempdir()?;
        // SQLite follows the link, and so shares the window's journal and locks.
        symlink(&self.database, home.path().join(self.database.file_name().unwrap_or_default()))?;
        fs::write(home.path().join("config.toml"), STUB_CONFIG)?;

        let (folder, at) = (home.path().join("sessions/2000/01/01"), "2000-01-01T00:00:00Z");
        let meta = json!({
            "id": self.thread, "timestamp": at, "cwd": "/", "originator": "crewline",
            "cli_version": "0", "source": "cli",
        });
        let stub = json!({ "timestamp": at, "type": "session_meta", "payload": meta });
        fs::create_dir_all(&folder)?;
        let name = format!("rollout-2000-01-01T00-00-00-{}.jsonl", self.thread);
        fs::write(folder.join(name), format!("{stub}\n"))?;
        Ok(home)
    }
}

fn is_notice(entry: &Value) -> bool {
    let text = entry["input"][0]["text"].as_str().unwrap_or_default();
    text.starts_with("Crewline: ") && frame::wake_in(text).is_some()
}

/// An app-server on its standard streams. It loads no thread, so it sends no requests.
struct QueueServer {
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl QueueServer {
    async fn write(&mut self, message: Value) -> io::Result<()> {
        self.input.write_all(format!("{message}\n").as_bytes()).await
    }

    async fn call(&mut self, method: &str, params: Value) -> io::Result<Value> {
        self.write(json!({ "id": method, "method": method, "params": params })).await?;
        while let Some(line) = self.output.next_line().await? {
            let mut reply: Value = serde_json::from_str(&line).unwrap_or_default();
            if reply["id"] == method {
                return match reply["error"]["message"].as_str() {
                    Some(why) => Err(io::Error::other(why)),
                    None => Ok(reply["result"].take()),
                };
            }
        }
        Err(io::Error::other("Codex's app-server ended before it answered"))
    }
}
