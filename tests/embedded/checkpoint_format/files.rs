use std::fs;
use std::path::PathBuf;

use super::*;

fn empty_directory(name: &str) -> PathBuf {
    let directory = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("checkpoints").join(name);
    let _ = fs::remove_dir_all(&directory);
    fs::create_dir_all(&directory).unwrap();
    directory
}

#[track_caller]
fn assert_io_failure<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == ErrorKind::Io && error.to_string().contains(cause), "{error:?}");
}

#[test]
fn saving_replaces_the_file_and_leaves_no_other() {
    let directory = empty_directory("replace");
    let path = directory.join("job");
    assert_eq!(Checkpoint::load(&path).unwrap(), None);
    for checkpoint in [version_1(), open("sequence 18\nshard 0/1").unwrap()] {
        checkpoint.save(&path).unwrap();
        assert_eq!(Checkpoint::load(&path).unwrap(), Some(checkpoint));
    }
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 1);
}

#[test]
fn a_bad_file_is_named_and_left_untouched() {
    let directory = empty_directory("bad");
    let path = directory.join("job");
    for (text, cause) in [("", "is empty"), (&VERSION_1[..99], "is cut off")] {
        fs::write(&path, text).unwrap();
        assert_refused(Checkpoint::load(&path), &format!("{} {cause}", path.display()));
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
    assert_io_failure(Checkpoint::load(&directory), "cannot be read");
    assert_io_failure(version_1().save(&directory), "not a regular file");
    assert_io_failure(version_1().save(directory.join("missing/job")), "job cannot be saved");
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_and_a_dangling_one_is_no_fresh_start() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let directory = empty_directory("link");
    let (link, target) = (directory.join("link"), directory.join("target"));
    symlink(&target, &link).unwrap();
    assert_io_failure(Checkpoint::load(&link), "cannot be read");

    fs::write(&target, "").unwrap();
    fs::set_permissions(&target, PermissionsExt::from_mode(0o600)).unwrap();
    version_1().save(&link).unwrap();
    assert_eq!(fs::read_to_string(&target).unwrap(), VERSION_1);
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o600);
}
