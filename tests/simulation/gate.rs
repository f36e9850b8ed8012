//! Every call to storage or to the catalog waits here until the schedule lets it through, and is told its fate.

use tokio::sync::{mpsc, oneshot};

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Call {
    Read,
    Write,
    Delete,
    List,
    Load,
    Commit,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Fate {
    Works,
    /// It has no effect, and the caller is told so.
    Fails,
    /// It has no effect, and no answer comes.
    LosesRequest,
    /// It has its effect, and no answer comes.
    LosesReply,
    /// No answer comes. A commit lands later, if it still can.
    LandsLate,
    /// It works, after the other actors have had many turns.
    IsDelayed,
    /// The actor dies before the call.
    Kills,
}

impl Fate {
    pub const FAULTS: [Self; 6] =
        [Self::Fails, Self::LosesRequest, Self::LosesReply, Self::LandsLate, Self::IsDelayed, Self::Kills];

    pub fn has_effect(self) -> bool {
        matches!(self, Self::Works | Self::IsDelayed | Self::LosesReply)
    }

    pub fn is_answered(self) -> bool {
        matches!(self, Self::Works | Self::IsDelayed)
    }
}

pub type Request = (Call, oneshot::Sender<Fate>);

/// With no schedule behind it, every call works at once.
#[derive(Clone, Debug, Default)]
pub struct Gate(Option<mpsc::UnboundedSender<Request>>);

impl Gate {
    pub fn scheduled() -> (Self, mpsc::UnboundedReceiver<Request>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(Some(sender)), receiver)
    }

    pub async fn pass(&self, call: Call) -> Fate {
        let Some(schedule) = &self.0 else { return Fate::Works };
        let (sender, receiver) = oneshot::channel();
        _ = schedule.send((call, sender));
        receiver.await.unwrap_or(Fate::Kills)
    }
}
