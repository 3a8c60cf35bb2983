//! What to say of a key that is not in the table.

use super::Label;
use super::keys;
use super::security::Layer;
use super::source::Origin;

const MAX_TYPO_DISTANCE: usize = 3;
/// No real key is longer.
const MAX_KEY_BYTES: usize = 100;

pub(super) struct Unknown {
    pub message: String,
    /// A typo must not weaken a connection.
    pub may_be_for_security: bool,
}

pub(super) fn describe(label: &Label, value: &str) -> Unknown {
    let tidied = tidy(&label.name);
    let nearest = near_key(&tidied);
    let message = match nearest {
        Some(nearest) if is_name(&label.name) => {
            format!("unknown setting {label}; the nearest known one is {nearest}")
        }
        Some(nearest) => {
            format!("{} is no setting; the nearest known one is {nearest}", label.origin)
        }
        None if is_name(&label.name) && !may_be_secret(label, value) => {
            format!("unknown setting {label}")
        }
        None => format!("{} is no setting, and is not shown as it may be a secret", label.origin),
    };
    let is_security = |name: &str| name.starts_with("security.") || Layer::of(name).is_some();
    // A login that lacks one of its family's keys fails by itself, and no file can give the keys
    // with an underscore.
    let is_guarded = |name: &str| keys::family(name).is_none() && !name.contains('_');
    let is_security_typo = nearest.is_some_and(|it| is_security(it) && is_guarded(it));
    Unknown { message, may_be_for_security: is_security(&tidied) || is_security_typo }
}

/// Leaves out what the name of a variable cannot tell apart.
pub(super) fn tidy(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '-'], ".")
}

fn is_name(name: &str) -> bool {
    (1..=MAX_KEY_BYTES).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
}

/// In a file, the rest of a password or key that was broken across lines reads as a key.
fn may_be_secret(label: &Label, value: &str) -> bool {
    let is_usual = label.name.contains('.') && !label.name.contains(char::is_uppercase);
    matches!(label.origin, Origin::Line(..)) && (!is_usual || value.is_empty())
}

fn near_key(tidied: &str) -> Option<&'static str> {
    let alike =
        keys::names().filter(|it| it.text.len().abs_diff(tidied.len()) <= MAX_TYPO_DISTANCE);
    let distances =
        alike.map(|known| (strsim::osa_distance(tidied, &tidy(known.text)), known.text));
    let near = distances.filter(|(far, known)| *far <= MAX_TYPO_DISTANCE.min(known.len() / 4));
    near.min().map(|(_, known)| known)
}
