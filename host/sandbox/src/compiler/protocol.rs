//! What passes between Serac and its compiler. Standard input has a [`Request`] and then the component; standard
//! output ends with an [`Outcome`].

use std::io::{self, Read, Write};
use std::time::Duration;

/// Comes last, so that an answer that was cut short is never taken for a whole one.
const END_MARK: &[u8] = b"serac-compiled-1";

#[derive(Clone, Copy)]
pub(super) struct Request {
    pub(super) memory_bytes: u64,
    pub(super) time: Duration,
}

impl Request {
    pub(super) fn to_bytes(self) -> Vec<u8> {
        let millis = u64::try_from(self.time.as_millis()).unwrap_or(u64::MAX);
        [self.memory_bytes.to_le_bytes(), millis.to_le_bytes()].concat()
    }

    pub(super) fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut number = || {
            let mut bytes = [0; 8];
            input.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
        };
        Ok(Self { memory_bytes: number()?, time: Duration::from_millis(number()?) })
    }
}

pub(super) enum Outcome {
    Compiled(Vec<u8>),
    Invalid(String),
    OverMemory,
    OverTime,
}

impl Outcome {
    pub(super) fn write(&self, output: &mut impl Write) -> io::Result<()> {
        let (tag, body) = match self {
            Self::Compiled(code) => (0, code.as_slice()),
            Self::Invalid(message) => (1, message.as_bytes()),
            Self::OverMemory => (2, [].as_slice()),
            Self::OverTime => (3, [].as_slice()),
        };
        [body, &(body.len() as u64).to_le_bytes(), &[tag], END_MARK]
            .iter()
            .try_for_each(|part| output.write_all(part))?;
        output.flush()
    }

    /// Reads from the end, and so passes over anything that the program printed as it started.
    pub(super) fn parse(mut output: Vec<u8>) -> Option<Self> {
        let (&tag, rest) = output.strip_suffix(END_MARK)?.split_last()?;
        let (rest, length) = rest.split_last_chunk()?;
        let end = rest.len();
        let start = end.checked_sub(usize::try_from(u64::from_le_bytes(*length)).ok()?)?;
        output.truncate(end);
        output.drain(..start);
        match tag {
            0 => Some(Self::Compiled(output)),
            1 => Some(Self::Invalid(String::from_utf8_lossy(&output).into_owned())),
            2 => Some(Self::OverMemory),
            3 => Some(Self::OverTime),
            _ => None,
        }
    }
}
