use std::process::{Command, Stdio};

use super::{Lake, compiled};

pub struct Output {
    pub out: String,
    pub err: String,
}

impl Lake {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_serac"));
        command.args(arguments).current_dir(self.path("")).stdin(Stdio::null());
        command.env("SERAC_HOME", self.path("home")).env("SERAC_COMPILED", compiled());
        command
    }

    #[track_caller]
    pub fn serac(&self, arguments: &[&str], code: i32) -> Output {
        let done = self.command(arguments).output().unwrap();
        let [out, err] = [done.stdout, done.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(done.status.code(), Some(code), "serac {arguments:?}\n{out}\n{err}");
        assert!(!err.contains("internal error"), "{err}");
        Output { out, err }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }
}
