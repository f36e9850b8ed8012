use std::hint::black_box;
use std::net::Ipv4Addr;

use serac_sdk::{Actions, Batch, Context, Error, Fill, Plan, Result, Task, log};

use crate::{Config, system};

const ANY_LOCAL_PORT: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);

/// Does its deed in `apply`, or in `open` if the mode ends in `-in-open`. If it survives, it keeps every row.
pub(crate) struct Unruly {
    config: Config,
}

impl Task for Unruly {
    fn open(context: &Context) -> Result<(Self, Plan)> {
        let config: Config = context.config()?;
        if let Some(deed) = config.mode.strip_suffix("-in-open") {
            misbehave(deed, config.amount)?;
        }
        let mut plan = Plan::new();
        plan.copy_by_name(context)?;
        Ok((Self { config }, plan))
    }

    fn apply(&mut self, batch: &Batch) -> Result<Actions> {
        let mut actions = Actions::new(batch);
        if self.config.mode == "fan-out" {
            for row in batch.rows() {
                (0..self.config.amount.unwrap_or(1)).for_each(|_| actions.insert(row, Fill::Copy));
            }
        } else if !self.config.mode.ends_with("-in-open") {
            misbehave(&self.config.mode, self.config.amount)?;
        }
        Ok(actions)
    }
}

#[inline(never)]
#[allow(clippy::panic, reason = "the host must survive a guest that panics")]
pub(crate) fn misbehave(deed: &str, amount: Option<usize>) -> Result<()> {
    let rounds = 0..amount.map_or(u64::MAX, |amount| amount as u64);
    match deed {
        "error" => return Err(Error::new("the test guest failed on purpose")),
        "panic" => {
            (0..amount.unwrap_or(0)).for_each(|line| log(format_args!("line {line} before the panic")));
            panic!("the test guest panicked on purpose");
        }
        "trap" => std::process::abort(),
        "exit" => std::process::exit(1),
        "loop" => rounds.for_each(|round| _ = black_box(round)),
        "sleep" => system::sleep_millis(rounds.end),
        "allocate" => drop(black_box(rounds.fold(Vec::new(), |mut mebibytes, _| {
            mebibytes.push(black_box(vec![1u8; 1 << 20]));
            mebibytes
        }))),
        "recurse" => _ = black_box(recurse(rounds.end)),
        "flood-log" => rounds.for_each(|line| log(format_args!("\x1b[31mline {line}\x1b[0m"))),
        "look-around" => {
            log(format_args!("clock: {}", system::clock_micros()));
            log(format_args!("random: {}", system::random()));
            log(format_args!("variables: {}", system::environment_variables()));
            log(format_args!("can open files: {}", std::fs::File::open(".").is_ok()));
            log(format_args!("can make files: {}", std::fs::File::create("from-the-test-guest").is_ok()));
            log(format_args!("can use TCP: {}", std::net::TcpListener::bind(ANY_LOCAL_PORT).is_ok()));
            log(format_args!("can use UDP: {}", std::net::UdpSocket::bind(ANY_LOCAL_PORT).is_ok()));
        }
        _ => return Err(Error::new(format!("the test guest has no mode `{deed}`"))),
    }
    Ok(())
}

/// Uses no stack in linear memory, so that it is the host's stack limit that stops it.
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    if depth == 0 { 1 } else { recurse(depth - 1).rotate_left(7) ^ depth }
}
