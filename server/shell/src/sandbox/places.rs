//! Where programs keep things. Paths are in the home folder unless they are absolute.

/// Credentials, and the start-up files and histories in which people export their keys.
pub(super) const SECRET: &str = "
    .ssh .gnupg .aws .azure .kube .oci .config/gcloud .config/doctl .config/hcloud .config/rclone
    .boto .s3cfg .vault-token .terraformrc .terraform.d/credentials.tfrc.json .fly/config.yml
    .pulumi/credentials.json .docker/config.json .config/containers/auth.json
    .netrc .git-credentials .config/git/credentials .config/gh .config/glab-cli .config/hub
    .pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml .pgpass .my.cnf
    .password-store .local/share/keyrings .local/share/kwalletd .config/op .config/sops
    .cache/huggingface/token .claude .claude.json .codex .gemini .config/github-copilot
    .local/share/opencode .env .secrets .Xauthority
    .mozilla .thunderbird .config/google-chrome .config/chromium .config/BraveSoftware
    .bashrc .bash_profile .bash_login .profile .zshrc .zshenv .zprofile .config/fish
    .bash_history .zsh_history .local/share/fish .python_history .psql_history
    /etc/shadow /etc/shadow- /etc/ssl/private /run/secrets";

/// The same, on macOS alone.
pub(super) const SECRET_ON_MACOS: &[&str] = &[
    "Library/Keychains",
    "Library/Cookies",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
];

/// Settings that builds need, so they are hidden only if they hold a login.
pub(super) const SECRET_IF_LOGIN: &str =
    ".npmrc .yarnrc.yml .bunfig.toml .m2/settings.xml .gradle/gradle.properties .bundle/config";

pub(super) const SIGNS_OF_LOGIN: &[&str] = &["_auth", "token", "password", "secret"];

/// What programs outside the sandbox run or obey. This matters if the home folder is writable.
pub(super) const OBEYED: &str = "
    .gitconfig .config/git .cargo/config.toml .cargo/config .npmrc .config/nvim .vimrc
    .config/helix .config/autostart .config/systemd Library/LaunchAgents";

/// Build caches, each with the program that fails if it is missing and cannot be made.
///
/// Never a tool's whole folder, nor `~/.cache`: those also hold settings and programs that run
/// outside the sandbox, such as `~/.cargo/bin`, `~/.npm/_npx` and `~/.cache/pre-commit`.
pub(super) const CACHES: &[(&str, Option<&str>)] = &[
    (".cargo/registry", Some("cargo")),
    (".cargo/git", Some("cargo")),
    (".cargo/.package-cache", None),
    (".cargo/.package-cache-mutate", None),
    (".npm/_cacache", Some("npm")),
    (".npm/_logs", Some("npm")),
    (".cache/go-build", Some("go")),
    ("go/pkg", Some("go")),
    (".cache/uv", Some("uv")),
    (".cache/zig", Some("zig")),
    (".cache/deno", None),
    (".cache/pip", None),
    (".cache/yarn", None),
    (".cache/pnpm", None),
    (".cache/node-gyp", None),
    (".cache/ccache", None),
    (".cache/sccache", None),
    (".cache/composer", None),
    (".cache/golangci-lint", None),
    (".local/share/pnpm/store", None),
    (".yarn/berry/cache", None),
    (".bun/install/cache", None),
    (".m2/repository", None),
    (".gradle/caches", None),
    (".gradle/daemon", None),
    (".gradle/native", None),
    (".gradle/.tmp", None),
    (".nuget/packages", None),
];

/// Variables that move one of the folders above.
pub(super) const MOVED_BY: &[(&str, &str)] = &[
    (".cargo", "CARGO_HOME"),
    (".npm", "npm_config_cache"),
    (".gradle", "GRADLE_USER_HOME"),
    (".gnupg", "GNUPGHOME"),
    (".cache/go-build", "GOCACHE"),
    (".cache/uv", "UV_CACHE_DIR"),
    (".cache/pip", "PIP_CACHE_DIR"),
    (".cache", "XDG_CACHE_HOME"),
    (".config", "XDG_CONFIG_HOME"),
    (".local/share", "XDG_DATA_HOME"),
    ("go", "GOPATH"),
];

/// Variables that name a build cache.
pub(super) const CACHE_VARIABLES: &[&str] = &["CARGO_TARGET_DIR", "GOMODCACHE"];

/// Variables that name a file of credentials.
pub(super) const SECRET_VARIABLES: &[&str] =
    &["AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "KUBECONFIG", "XAUTHORITY"];
