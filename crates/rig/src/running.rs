//! Starting a program that is not a descendant of the test, and talking to it.
//!
//! Crewline identifies a caller by walking up parent processes. The tests may themselves run inside
//! a coding client, so a plain child would be mistaken for that client.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{self, ChildStdin, Stdio};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Instant;

use rustix::fs::{CWD, Mode, mkfifoat};

use crate::wait::DEADLINE;
use crate::{Command, Output, Signal, alive, eventually, installed, lock, signal};

/// A started program. Dropping this closes its standard input; the world ends it at the latest.
pub struct Running {
    pid: u32,
    label: String,
    stdin: Mutex<Option<Sender<Vec<u8>>>>,
    stdout: Lines,
    stderr: Lines,
    status: Lines,
}

// Opening the FIFO blocks until the rig has reaped `setsid`, when this shell is already an orphan.
// The shell stays as the program's parent to report the exit status, with its own messages
// ("Killed") muted.
const SUPERVISOR: &str = r#"
exec 3>"$1" 4>&2 2>/dev/null
shift
(read -r pid _ </proc/self/stat; echo "$pid" >&3; exec "$@" 2>&4 3>&- 4>&-)
echo $? >&3
"#;

impl Running {
    #[track_caller]
    pub(crate) fn start(command: &Command<'_>) -> Self {
        let fifo = command.world.scratch_path();
        mkfifoat(CWD, &fifo, Mode::RUSR | Mode::WUSR).expect("create a FIFO");
        // A shell's `&` would detach too, but leaves SIGINT ignored in the program. Starting the
        // tests with `&` or under `nohup` also leaves signals ignored. No shell can undo that, so
        // `env` resets them.
        let mut setsid = process::Command::new(installed::program("env"))
            .arg("--default-signal")
            .arg(installed::program("setsid"))
            .args(["--fork", "/bin/sh", "-c", SUPERVISOR, "sh"])
            .arg(&fifo)
            .args(&command.words)
            .env_clear()
            .envs(command.whole_env())
            .current_dir(&command.cwd)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .expect("start a command in a folder that exists");
        let stdin = feed(setsid.stdin.take().expect("stdin is piped"));
        let stdout = Lines::of(setsid.stdout.take().expect("stdout is piped"));
        let stderr = Lines::of(setsid.stderr.take().expect("stderr is piped"));
        assert!(setsid.wait().expect("reap setsid").success(), "setsid failed");

        let status = Lines::of(File::open(&fifo).expect("open the FIFO"));
        fs::remove_file(&fifo).expect("remove the FIFO");
        let pid = status.next(Instant::now() + DEADLINE).expect("the supervisor reports a pid");
        let pid = pid.trim().parse().expect("a pid is a number");
        Self { pid, label: command.label(), stdin: Mutex::new(Some(stdin)), stdout, stderr, status }
    }

    pub fn pid(&self) -> u32 {
        self.pid
    }

    #[track_caller]
    pub fn write_line(&self, line: impl AsRef<str>) {
        self.write(format!("{}\n", line.as_ref()).into());
    }

    #[track_caller]
    pub(crate) fn write(&self, bytes: Vec<u8>) {
        // Sending fails once the program has stopped reading, which is not an error.
        let _ = lock(&self.stdin).as_ref().expect("stdin is still open").send(bytes);
    }

    pub fn close_stdin(&self) {
        lock(&self.stdin).take();
    }

    /// The next line of standard output, without its newline.
    #[track_caller]
    pub fn read_line(&self) -> String {
        match self.stdout.next(Instant::now() + DEADLINE) {
            Ok(line) => line.trim_end_matches('\n').to_owned(),
            Err(RecvTimeoutError::Timeout) => self.give_up("printed no line", ""),
            Err(RecvTimeoutError::Disconnected) => {
                panic!("`{}` ended with no further line: {}", self.label, self.wait())
            }
        }
    }

    pub fn signal(&self, which: Signal) {
        signal(self.pid, which);
    }

    /// Sends SIGKILL and waits until the process is dead.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
        eventually("a killed process to die", || !alive(self.pid));
    }

    /// Closes standard input and waits for the end. Lines already read are not repeated.
    #[track_caller]
    pub fn wait(&self) -> Output {
        self.close_stdin();
        let deadline = Instant::now() + DEADLINE;
        let code = match self.status.next(deadline) {
            Ok(line) => line.trim().parse().expect("an exit code is a number"),
            Err(RecvTimeoutError::Timeout) => self.give_up("did not exit", ""),
            Err(RecvTimeoutError::Disconnected) => self.give_up("has no exit code to collect", ""),
        };
        let (stdout, stdout_closed) = self.stdout.rest(deadline);
        let (stderr, stderr_closed) = self.stderr.rest(deadline);
        if !(stdout_closed && stderr_closed) {
            self.give_up("exited, but another process holds its output open", &(stdout + &stderr));
        }
        Output { code, stdout, stderr }
    }

    #[track_caller]
    fn give_up(&self, problem: &str, already_read: &str) -> ! {
        let (stdout, stderr) = (self.stdout.rest(Instant::now()), self.stderr.rest(Instant::now()));
        panic!("`{}` {problem}\n{already_read}{}{}", self.label, stdout.0, stderr.0)
    }
}

/// Writes from a thread, so that a program that does not read cannot hang the test.
fn feed(mut stdin: ChildStdin) -> Sender<Vec<u8>> {
    let (sender, chunks) = mpsc::channel::<Vec<u8>>();
    thread::spawn(move || chunks.iter().try_for_each(|chunk| stdin.write_all(&chunk)));
    sender
}

/// A stream that a thread drains, so that reads can have a deadline and its pipe never fills.
struct Lines(Mutex<Receiver<String>>);

impl Lines {
    fn of(stream: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut stream = BufReader::new(stream);
            let mut line = Vec::new();
            while stream.read_until(b'\n', &mut line).is_ok_and(|count| count > 0) {
                // Keep draining even with no receiver, or the program would get SIGPIPE.
                let _ = sender.send(String::from_utf8_lossy(&line).into_owned());
                line.clear();
            }
        });
        Self(Mutex::new(receiver))
    }

    fn next(&self, deadline: Instant) -> Result<String, RecvTimeoutError> {
        lock(&self.0).recv_timeout(deadline.saturating_duration_since(Instant::now()))
    }

    /// Everything up to the end or the deadline, and whether the end was reached.
    fn rest(&self, deadline: Instant) -> (String, bool) {
        let mut text = String::new();
        loop {
            match self.next(deadline) {
                Ok(line) => text.push_str(&line),
                Err(error) => return (text, error == RecvTimeoutError::Disconnected),
            }
        }
    }
}
