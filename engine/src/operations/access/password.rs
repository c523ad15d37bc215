use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use hookpost_model::{Code, Problem, Result, Secret, limits};
use tokio::sync::Semaphore;

/// The hash of a user who has no password. None matches it.
pub(super) const NONE: &str = "";

/// A hash takes 19 MiB and a core for a while, so a crowd at the sign-in page has to queue.
static TURN: Semaphore = Semaphore::const_new(1);

/// Checks a new password, and hashes it with Argon2id.
pub(super) async fn hash_new(password: Secret) -> Result<String> {
    if !limits::PASSWORD_CHARS.contains(&password.expose().chars().count()) {
        let (least, most) = limits::PASSWORD_CHARS.into_inner();
        return Err(Problem::invalid(
            "password",
            format!("Use a password of {least} to {most} characters."),
        ));
    }
    in_turn(move || hash(&password)).await?.ok_or_else(failed)
}

/// Takes as long without a stored hash as with one, so that timing does not tell which addresses are known.
pub(super) async fn matches(password: Secret, stored: String) -> Result<bool> {
    in_turn(move || match PasswordHash::new(&stored) {
        Ok(stored) => Argon2::default()
            .verify_password(password.expose().as_bytes(), &stored)
            .is_ok(),
        Err(_) => {
            std::hint::black_box(hash(&password));
            false
        }
    })
    .await
}

fn hash(password: &Secret) -> Option<String> {
    let hashed: PasswordHash = Argon2::default()
        .hash_password(password.expose().as_bytes())
        .ok()?;
    Some(hashed.to_string())
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = TURN.acquire().await;
    tokio::task::spawn_blocking(move || (work(), turn).0)
        .await
        .map_err(|_| failed())
}

fn failed() -> Problem {
    Problem::new(
        Code::Internal,
        "The password could not be hashed. Try again.",
    )
}
