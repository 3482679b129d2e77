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
/// Without these, Codex reaches for the network as it starts.
const STAND_IN_CONFIG: &str = "[analytics]\nenabled = false\n[features]\nplugins = false\n";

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
    /// Success means that `fixed_text` is stored. Anyone on the machine can see it as an argument.
    pub async fn add(&self, fixed_text: &str) -> io::Result<()> {
        // A profile cannot be named, since Codex refuses one while its shared daemon runs. A home
        // whose config does not load without it is left to the stub home.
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

    /// Takes out Crewline's notices, and leaves whatever else is queued. No command does that.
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
        let server = Server { input, output: BufReader::new(output).lines() };
        let cleared = async {
            let cleared = self.delete_notices(server).await;
            // It ends with its input, and until then may write to its home.
            child.wait().await.and(cleared)
        };
        tokio::time::timeout(CLEAR_TIMEOUT, cleared).await?
    }

    async fn delete_notices(&self, mut server: Server) -> io::Result<()> {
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
        // The daemon's variables are not the window's, and a project's config has no say here.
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
    /// Codex refuses to queue for a thread with no rollout, though the window would take the message.
    /// This home has a stub of one, so nothing is made up in the person's own. An app-server that is
    /// run here also starts none of what the person has configured.
    fn stub_home(&self) -> io::Result<TempDir> {
        let private = Permissions::from_mode(0o700);
        let home = tempfile::Builder::new().prefix("crewline-").permissions(private).tempdir()?;
        // SQLite follows the link, and so shares the window's journal and locks.
        symlink(&self.database, home.path().join(self.database.file_name().unwrap_or_default()))?;
        fs::write(home.path().join("config.toml"), STAND_IN_CONFIG)?;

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

/// An app-server on its standard streams. It loads no thread, so it asks nothing.
struct Server {
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Server {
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
