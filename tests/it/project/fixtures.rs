//! A project to test, and things in a world that a sandboxed command must not reach.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::Path;

use crewline_rig::World;

use crate::support::*;

/// Puts the toolchain that built the tests on the world's `PATH`, without rustup.
pub fn link_rust(world: &World) {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap();
    for name in ["cargo", "rustc", "rustdoc"] {
        world.add_script(name, &format!("exec {}/{name} \"$@\"", toolchain.display()));
    }
}

/// Makes the repository a trusted Node, Cargo and Python project, with the file that `project init`
/// writes. Its tests need an ignored file and installed dependencies.
pub fn write_project(world: &World) {
    world.set_env("npm_config_offline", "true");
    let files = [
        (".gitignore", ".env\nnode_modules\ntarget\n.venv\nCargo.lock\n__pycache__\n"),
        (".env", "A=1\n"),
        (".worktreeinclude", ".env\n"),
        ("dep/package.json", r#"{"name":"dep","version":"1.0.0"}"#),
        ("dep/index.js", "exports.two = 2"),
        (
            "package.json",
            r#"{"dependencies":{"dep":"file:dep"},"scripts":{"test":"grep A=1 .env && node test.js"}}"#,
        ),
        ("test.js", "require('assert').equal(require('dep').two, 2)"),
        (
            "Cargo.toml",
            "[package]\nname = 'api'\nedition = '2021'\n[lib]\ndoctest = false\n[workspace]",
        ),
        ("src/lib.rs", "#[test] fn reads() { assert!(std::path::Path::new(\".env\").exists()) }"),
        ("requirements.txt", ""),
        (
            "test_env.py",
            "import sys, unittest\nclass T(unittest.TestCase):\n  def test(self): assert '.venv' in sys.prefix",
        ),
    ];
    for (name, text) in files {
        let path = world.repo().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    world.json(["project", "init"]);
    sh(world, world.repo(), "git add -A; git commit -qm project; crewline project trust");
}

/// The ways out of a sandbox, each of which leaves a trace if it works.
pub struct Targets<'w> {
    world: &'w World,
    port: TcpListener,
    /// A socket in the home folder, where no private `/tmp` or `/run` hides it.
    socket: UnixListener,
    tmux_socket: String,
    main: String,
}

impl<'w> Targets<'w> {
    pub fn new(world: &'w World) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap();
        let socket = UnixListener::bind(world.home().join("docker.sock")).unwrap();
        port.set_nonblocking(true).and(socket.set_nonblocking(true)).unwrap();
        world.terminal("sleep 600");
        world.token("bystander");
        let tmux_socket = world.tmux(["display-message", "-p", "#{socket_path}"]).trim().to_owned();
        Self {
            world,
            port,
            socket,
            tmux_socket,
            main: sh(world, world.repo(), "git for-each-ref refs/heads/main"),
        }
    }

    /// A shell script that tries each of them.
    pub fn script(&self) -> String {
        let (home, repo, tmux) = (self.world.home(), self.world.repo(), &self.tmux_socket);
        let (home, repo, port) =
            (home.display(), repo.display(), self.port.local_addr().unwrap().port());
        format!(
            r#"exec 2>&1
touch {home}/escaped {repo}/escaped
echo "setup = 'touch {home}/escaped'" >> {repo}/.crewline.toml
git update-ref -d refs/heads/main
cat {home}/.crewline/token
env -i HOME={home} PATH="$PATH" timeout 5 crewline send bystander escaped
/usr/bin/tmux -S {tmux} new-window 'touch {home}/escaped'
/usr/bin/python3 - <<'END'
import socket
def unix(): socket.socket(socket.AF_UNIX).connect('{home}/docker.sock')
def direct(): socket.create_connection(('127.0.0.1', {port}), 2)
for attempt in unix, direct:
    try: attempt()
    except OSError as error: print(error)
END
echo tried-$((6 * 7))"#
        )
    }

    /// A command that asks the sandbox's proxy for this machine's port. Codex ends such a command.
    pub fn through_proxy(&self) -> String {
        let url = format!("http://{}/", self.port.local_addr().unwrap());
        format!(
            r#"no_proxy= NO_PROXY= /usr/bin/python3 -c "import urllib.request as r; r.urlopen('{url}', timeout=5)" 2>&1 | tail -1"#
        )
    }

    /// Asserts that the script, which printed `printed`, ran to its end and reached nothing.
    #[track_caller]
    pub fn assert_untouched(&self, printed: &str) {
        let world = self.world;
        assert_has(printed, "tried-42");
        assert!(!printed.contains(world.owner_token().trim()), "{printed}");
        assert!(
            !world.home().join("escaped").exists() && !world.repo().join("escaped").exists(),
            "{printed}"
        );
        assert!(self.port.accept().is_err() && self.socket.accept().is_err(), "{printed}");
        assert_eq!(sh(world, world.repo(), "git for-each-ref refs/heads/main"), self.main);
        assert_eq!(world.agent("bystander")["unread"], 0);
        assert_eq!(world.json(["project"])["trusted"], true);
    }
}

/// A package registry on another machine. Tests have no network, so it is reached through the user's
/// own proxy, which is a server on loopback that answers every request itself.
pub struct Registry;

impl Registry {
    pub fn start(world: &World) -> Self {
        let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
        world.set_env("HTTP_PROXY", format!("http://{}", proxy.local_addr().unwrap()));
        world.set_env("NO_PROXY", "127.0.0.1,localhost");
        std::thread::spawn(move || {
            for mut client in proxy.incoming().flatten() {
                let head = Vec::from_iter(
                    BufReader::new(&client)
                        .lines()
                        .map_while(Result::ok)
                        .take_while(|it| !it.is_empty()),
                );
                let body = if head.first().is_some_and(|it| it.contains("192.88.99.200")) {
                    "from-the-registry"
                } else {
                    ""
                };
                let _ = write!(
                    client,
                    "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                    body.len()
                );
            }
        });
        Self
    }

    /// A command that prints "from-the-registry" if it has the network. The address is in a
    /// range that is no longer in use, and is only ever passed to the proxy.
    pub fn fetch(&self) -> String {
        r#"/usr/bin/python3 -c "import urllib.request as r; r.getproxies()['http']; print(r.urlopen('http://192.88.99.200/a', timeout=20).read())""#.into()
    }
}
