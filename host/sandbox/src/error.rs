pub type Result<T> = std::result::Result<T, Error>;

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The file is not a component that this host can run.
    InvalidComponent,
    /// The guest returned an error, or trapped.
    Guest,
    /// The guest broke a limit.
    Limit,
    /// The guest's tenant has no processor time left.
    Quota,
    /// The guest's answer breaks its interface.
    InvalidOutput,
    /// The guest asked for a column whose type cannot cross into the sandbox.
    Unsupported,
    /// The caller or the machine is at fault, not the guest.
    Host,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The key of the limit that was broken.
    pub(crate) limit: Option<&'static str>,
}

impl Error {
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), limit: None }
    }

    pub(crate) fn invalid_component(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidComponent, message)
    }

    pub(crate) fn invalid_output(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidOutput, message)
    }

    pub(crate) fn host(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Host, message)
    }

    pub(crate) fn followed_by(self, text: &str) -> Self {
        Self { message: self.message + text, ..self }
    }

    /// Every error passes through here once, on its way out of the crate.
    pub(crate) fn in_component(self, name: &str) -> Self {
        let message = match self.kind {
            ErrorKind::InvalidOutput => format!("component {name} gave an invalid answer: {}", self.message),
            _ => format!("component {name}: {}", self.message),
        };
        Self { message, ..self }
    }
}
