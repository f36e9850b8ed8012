//! The server's certificate. Certificates are renewed in place, so a changed file is read again.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serac_core::{Error, Result};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

/// Both are PEM.
pub struct TlsFiles {
    /// The server's certificate, and then those that sign it.
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub(crate) struct Tls {
    files: TlsFiles,
    modified: [Option<SystemTime>; 2],
    acceptor: TlsAcceptor,
}

impl TlsFiles {
    fn modified(&self) -> [Option<SystemTime>; 2] {
        [&self.certificate, &self.key].map(|path| path.metadata().and_then(|file| file.modified()).ok())
    }

    fn read(&self) -> Result<TlsAcceptor> {
        let unreadable = |what: &str, path: &Path, cause| {
            Error::invalid(format!("cannot read {what} from {}: {cause}", path.display()))
        };
        let chain: Vec<_> = CertificateDer::pem_file_iter(&self.certificate)
            .and_then(Iterator::collect)
            .map_err(|cause| unreadable("a certificate", &self.certificate, cause))?;
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(|cause| unreadable("a key", &self.key, cause))?;
        #[expect(deprecated, reason = "all of Serac's TLS is on ring, whose lack is post-quantum key exchange")]
        let provider = tokio_rustls::rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key));
        let unfit = |cause| {
            let Self { certificate, key } = self;
            Error::invalid(format!(
                "{} and {} are not a PEM certificate and its key: {cause}",
                certificate.display(),
                key.display()
            ))
        };
        Ok(Arc::new(config.map_err(unfit)?).into())
    }
}

impl Tls {
    pub fn open(files: TlsFiles) -> Result<Self> {
        Ok(Self { modified: files.modified(), acceptor: files.read()?, files })
    }

    /// The two files are not replaced at the same moment, so the last pair that fitted stays until they fit again.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        let modified = self.files.modified();
        if std::mem::replace(&mut self.modified, modified) != modified {
            match self.files.read() {
                Ok(acceptor) => self.acceptor = acceptor,
                Err(error) => tracing::warn!(error = error.message, "the earlier certificate stays in use"),
            }
        }
        self.acceptor.clone()
    }
}
