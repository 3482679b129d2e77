//! Another program's terminal, which is only ever asked about: nothing is read from it or written.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, ioctl_fionread, read};
use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp};

pub struct Terminal(OwnedFd);

impl Terminal {
    pub fn open(path: &Path) -> Option<Self> {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        open(path, flags, Mode::empty()).ok().map(Self)
    }

    fn has(&self, mode: LocalModes) -> bool {
        tcgetattr(&self.0).is_ok_and(|modes| modes.local_modes.contains(mode))
    }

    /// Whether its program gets whole lines, as none does that draws its own input box.
    pub fn takes_lines(&self) -> bool {
        self.has(LocalModes::ICANON)
    }

    /// Whether it is set as for a password.
    pub fn hides_lines(&self) -> bool {
        self.takes_lines() && !self.has(LocalModes::ECHO)
    }

    /// Whether input is waiting, which the next program to read would get.
    pub fn has_unread_input(&self) -> bool {
        ioctl_fionread(&self.0).is_ok_and(|bytes| bytes > 0)
    }

    /// Whether a program is known to be blocked in reading it.
    ///
    /// Linux lets one read at a time, and turns a second away even if that asks for no bytes.
    pub fn has_a_reader(&self) -> bool {
        // Only its own terminal answers this, and reading that would stop a background process.
        tcgetpgrp(&self.0).is_err() && read(&self.0, &mut [0_u8; 0][..]) == Err(Errno::AGAIN)
    }
}
