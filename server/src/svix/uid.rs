//! An application's uid is its alias, but for the two that name Hookpost's built-in applications.

use hookpost_engine::ALL_APPLICATIONS;
use hookpost_model::AppId;

/// Svix allows no `~` in a uid, so no caller has these aliases as uids.
const STAND_INS: [(&str, &str); 2] = [("default", "default~svix"), ("system", "system~svix")];

pub fn alias_of(uid: &str) -> &str {
    let stand_in = STAND_INS.iter().find(|(own, _)| *own == uid.trim());
    stand_in.map_or(uid, |(_, alias)| alias)
}

pub fn of_alias(alias: String) -> String {
    let stand_in = STAND_INS.iter().find(|(_, own)| *own == alias);
    stand_in.map_or(alias, |(uid, _)| (*uid).into())
}

/// What the engine calls the application in a path. A name that means something else to it becomes
/// one that no application has.
pub fn customer(name: &str) -> &str {
    if ["", ALL_APPLICATIONS].contains(&name.trim()) || name.parse().is_ok_and(AppId::is_built_in) {
        AppId::PREFIX
    } else {
        alias_of(name)
    }
}
