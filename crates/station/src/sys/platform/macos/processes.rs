//! Processes on macOS, read through `sysctl` and `proc_pidinfo`.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use libproc::bsd_info::BSDInfo;
use libproc::file_info::{ListFDs, PIDFDInfo, PIDFDInfoFlavor, ProcFDInfo, ProcFDType, pidfdinfo};
use libproc::proc_pid::{PIDInfo, PidInfoFlavor, kproc_info_raw, listpidinfo, pidinfo, pidpath};
use libproc::processes::{ProcFilter, pids_by_type};

use crate::sys::System;
use crate::sys::platform::procargs::{self, ProcArgs};
use crate::sys::process::{Info, Process, Vars};

/// The terminal device of a process that has no controlling terminal.
const NO_DEVICE: i32 = -1;

pub(crate) struct Native;

impl System for Native {
    /// Uses `sysctl`, because `proc_pidinfo` refuses root's processes, such as `login` and `sudo`.
    fn info(&self, pid: u32) -> Option<Info> {
        let found = kproc_info_raw(pid.try_into().ok()?).ok()?;
        let (process, extra) = (found.kp_proc, found.kp_eproc);
        let state = u32::try_from(process.p_stat).ok()?;
        if state == libc::SZOMB {
            return None;
        }
        let started = process.p_un;
        Some(Info {
            // A wall-clock start time differs after a reboot, even if the pid is the same.
            process: Process { pid, stamp: started.tv_sec.unsigned_abs() },
            parent: extra.e_ppid.try_into().ok()?,
            name: name_of(pid, &process.p_comm),
            started_ms: started.tv_sec * 1000 + i64::from(started.tv_usec) / 1000,
            group: extra.e_pgid.try_into().ok()?,
            terminal: (extra.e_tdev != NO_DEVICE).then(|| extra.e_tdev.to_string()),
            front: extra.e_tpgid.try_into().ok().filter(|group| *group > 0),
            is_stopped: state == libc::SSTOP,
        })
    }

    fn pids(&self) -> Vec<u32> {
        pids_by_type(ProcFilter::All).unwrap_or_default()
    }

    fn args(&self, pid: u32) -> Vec<String> {
        read_procargs(pid).unwrap_or_default().args
    }

    fn vars(&self, pid: u32) -> Vars {
        read_procargs(pid).unwrap_or_default().vars
    }

    fn cwd(&self, pid: u32) -> Option<PathBuf> {
        let Folders(folders) = pidinfo(pid.try_into().ok()?, 0).ok()?;
        Some(from_c_string(folders.pvi_cdir.vip_path.as_flattened()).into())
    }

    fn program(&self, pid: u32) -> Option<PathBuf> {
        pidpath(pid.try_into().ok()?).ok().map(PathBuf::from)
    }

    fn open_files(&self, pid: u32) -> Vec<PathBuf> {
        let descriptors = list_descriptors(pid).unwrap_or_default();
        let files =
            descriptors.iter().filter(|it| matches!(it.proc_fdtype.into(), ProcFDType::VNode));
        files.filter_map(|file| path_of_descriptor(pid, file.proc_fd)).collect()
    }

    fn input_device(&self, pid: u32) -> Option<PathBuf> {
        path_of_descriptor(pid, 0).filter(|path| path.starts_with("/dev"))
    }

    /// macOS does not show what a process is waiting for.
    fn polls(&self, _: u32, _: &Path) -> bool {
        false
    }

    fn is_selecting(&self, _: u32) -> bool {
        false
    }

    /// Start times here are wall-clock times that never shift, so callers compare `started_ms`.
    fn has_start_time(&self, _: Process, _: &str) -> bool {
        false
    }
}

/// The kernel's `proc_vnodepathinfo`: a process's working and root folders.
#[repr(transparent)]
struct Folders(libc::proc_vnodepathinfo);

impl PIDInfo for Folders {
    fn flavor() -> PidInfoFlavor {
        PidInfoFlavor::VNodePathInfo
    }
}

/// The kernel's `vnode_fdinfowithpath`, which neither `libc` nor `libproc` exports.
#[repr(C)]
struct OpenFile {
    /// The kernel's `proc_fileinfo`.
    _flags_and_offset: [u64; 3],
    _metadata: [u8; size_of::<libc::vnode_info>()],
    path: [libc::c_char; libc::PATH_MAX as usize],
}

impl Default for OpenFile {
    fn default() -> Self {
        Self { _flags_and_offset: [0; _], _metadata: [0; _], path: [0; _] }
    }
}

impl PIDFDInfo for OpenFile {
    fn flavor() -> PIDFDInfoFlavor {
        PIDFDInfoFlavor::VNodePathInfo
    }
}

/// Returns the name that a process was started by, as Linux does.
///
/// The kernel's `short_name` is that of the file behind any symlink. Installers link a program to a
/// file that is named for its version, such as `versions/2.1.0`, so only such a name is looked up.
fn name_of(pid: u32, short_name: &[libc::c_char]) -> String {
    let name = from_c_string(short_name).to_string_lossy().into_owned();
    let started_by = || Some(read_procargs(pid)?.path.rsplit('/').next()?.to_owned());
    name.starts_with(|c: char| c.is_ascii_digit()).then(started_by).flatten().unwrap_or(name)
}

fn list_descriptors(pid: u32) -> Option<Vec<ProcFDInfo>> {
    let pid = pid.try_into().ok()?;
    let table_size = pidinfo::<BSDInfo>(pid, 0).ok()?.pbi_nfiles;
    listpidinfo::<ListFDs>(pid, table_size as usize).ok()
}

fn path_of_descriptor(pid: u32, descriptor: i32) -> Option<PathBuf> {
    let file: OpenFile = pidfdinfo(pid.try_into().ok()?, descriptor).ok()?;
    Some(from_c_string(&file.path).into())
}

fn from_c_string(chars: &[libc::c_char]) -> OsString {
    OsString::from_vec(
        chars.iter().take_while(|it| **it != 0).map(|it| it.cast_unsigned()).collect(),
    )
}

fn read_procargs(pid: u32) -> Option<ProcArgs> {
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid.try_into().ok()?];
    let mut query = |buffer: &mut [u8]| {
        let mut len = buffer.len();
        // A null buffer asks only for the length.
        let into = if buffer.is_empty() { std::ptr::null_mut() } else { buffer.as_mut_ptr() };
        #[expect(unsafe_code, reason = "`name` has 3 items, and `into` is null or has `len` bytes")]
        let status = unsafe {
            libc::sysctl(name.as_mut_ptr(), 3, into.cast(), &mut len, std::ptr::null_mut(), 0)
        };
        (status == 0).then_some(len)
    };
    let mut buffer = vec![0; query(&mut [])?];
    let len = query(&mut buffer)?;
    procargs::parse(buffer.get(..len)?)
}
