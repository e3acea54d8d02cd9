"""One machine by default; a department sets DATABASE_URL and REDIS_URL. docs/settings.md lists every variable."""

import gc
from datetime import timedelta
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from accounts.keys import stored_key
from webapp.environment import Environment

gc.set_threshold(50_000)  # Importing torch and migrating make many lasting objects; the default scans them often.

env = Environment()
BASE_DIR = Path(__file__).resolve().parent.parent

OVERREAD_HOME = Path(env.str("OVERREAD_HOME", "") or "~/.overread").expanduser().resolve()
try:
    OVERREAD_HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = env.str("OVERREAD_SECRET_KEY", "") or stored_key(OVERREAD_HOME / "secret_key")
except OSError as error:
    raise ImproperlyConfigured(
        f"Cannot write to {OVERREAD_HOME} ({error.strerror}). Set OVERREAD_HOME to a folder that you can write to."
    ) from error

# Files

FILE_STORE = Path(env.str("OVERREAD_FILE_STORE", "") or OVERREAD_HOME / "files").resolve()
CACHE_FOLDER = Path(env.str("OVERREAD_CACHE", "") or OVERREAD_HOME / "cache").resolve()
CACHE_BYTES = int(env.float("OVERREAD_CACHE_GB", 20) * 2**30)
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.filebased.FileBasedCache",
        "LOCATION": CACHE_FOLDER / "figures",
        "TIMEOUT": None,  # A key holds the versions of all that its value rests on.
        "OPTIONS": {"MAX_ENTRIES": 3000},
    }
}

# Importing

IMPORT_ROOTS = [Path(root).expanduser().resolve() for root in env.list("OVERREAD_IMPORT_ROOTS", default=[])]
PSEUDONYM_KEY = env.str("OVERREAD_PSEUDONYM_KEY", "")
OPENI_URL = env.str("OVERREAD_OPENI_URL", "https://openi.nlm.nih.gov/imgs/collections/")

# The PACS and the RIS

PACS_URL = env.str("OVERREAD_PACS_URL", "")
PACS_TOKEN = env.str("OVERREAD_PACS_TOKEN", "")
PACS_TOKEN_FILE = env.str("OVERREAD_PACS_TOKEN_FILE", "")
PACS_TIMEOUT_SECONDS = env.float("OVERREAD_PACS_TIMEOUT_SECONDS", 60)
PACS_RETRIES = env.int("OVERREAD_PACS_RETRIES", 3)
PACS_STORE_ADDRESS = env.address("OVERREAD_PACS_STORE_ADDRESS", "dicom", "dicoms")
RIS_ADDRESS = env.address("OVERREAD_RIS_ADDRESS", "mllp", "mllps")
LISTEN_DATASET = env.str("OVERREAD_LISTEN_DATASET", "")
LISTEN_ADDRESS = env.str("OVERREAD_LISTEN_ADDRESS", "") or "127.0.0.1"
LISTEN_SENDERS = env.list("OVERREAD_LISTEN_SENDERS", default=[])
LISTEN_CERTIFICATE = env.str("OVERREAD_LISTEN_CERTIFICATE", "")
LISTEN_CLIENT_CA = env.str("OVERREAD_LISTEN_CLIENT_CA", "")
ORGANIZATION = env.str("OVERREAD_ORGANIZATION", "") or "Not stated"

# Labelers and the LLM endpoint

CHEXBERT = env.str("OVERREAD_CHEXBERT", "")
LLM_URL = env.str("OVERREAD_LLM_URL", "")
LLM_MODEL = env.str("OVERREAD_LLM_MODEL", "")
LLM_KEY = env.str("OVERREAD_LLM_KEY", "")
LLM_CONCURRENCY = env.int("OVERREAD_LLM_CONCURRENCY", 4)
LLM_RETRIES = env.int("OVERREAD_LLM_RETRIES", 3)
LLM_TIMEOUT_SECONDS = env.float("OVERREAD_LLM_TIMEOUT_SECONDS", 300)

# Models

BACKBONE = env.str("OVERREAD_BACKBONE", "")
VLLM_URL = env.str("OVERREAD_VLLM_URL", "")
VLLM_KEY = env.str("OVERREAD_VLLM_KEY", "")
VLLM_COMMAND = env.str("OVERREAD_VLLM_COMMAND", "")
VLLM_FILE_STORE = env.str("OVERREAD_VLLM_FILE_STORE", "")
VLLM_CONCURRENCY = env.int("OVERREAD_VLLM_CONCURRENCY", 256)
VLLM_WAIT_SECONDS = env.float("OVERREAD_VLLM_WAIT_SECONDS", 600)
VLLM_TIMEOUT_SECONDS = env.float("OVERREAD_VLLM_TIMEOUT_SECONDS", 1800)

# Evaluation

SCORERS_FOLDER = Path(env.str("OVERREAD_SCORERS", "") or OVERREAD_HOME / "scorers").expanduser().resolve()

# Database and broker

SQLITE_FILE = OVERREAD_HOME / "overread.sqlite3"
if env.address("DATABASE_URL", "postgres", "postgresql", "sqlite"):
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": SQLITE_FILE}}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # IMMEDIATE makes writers queue for the lock, where upgrading a read lock would fail at once.
    DATABASES["default"]["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL",
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
    }
else:
    DATABASES["default"].setdefault("OPTIONS", {}).setdefault("connect_timeout", 10)
# Connecting costs as much as saving an answer, so each thread keeps its connection.
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

BROKER_URL = env.address("REDIS_URL", "redis", "rediss") or f"sqla+sqlite:///{OVERREAD_HOME / 'broker.sqlite3'}"
JOB_LAPSE_SECONDS = env.float("OVERREAD_JOB_LAPSE_SECONDS", 120)
if not JOB_LAPSE_SECONDS >= 4:
    raise ImproperlyConfigured("OVERREAD_JOB_LAPSE_SECONDS must be at least 4, or no job would ever finish.")

# Web

DEBUG = env.bool("OVERREAD_DEBUG", False)
ALLOWED_HOSTS = env.list("OVERREAD_HOSTS", default=["127.0.0.1", "localhost"])
if env.bool("OVERREAD_HTTPS", False):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

OVERREAD_APPS = [
    "webapp",
    "workflows",
    "reporting",
    "annotation",
    "training",
    "evaluation",
    "inference",
    "studies",
    "jobs",
    "accounts",
]
INSTALLED_APPS = [
    *OVERREAD_APPS,
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "ninja",  # For the files of its OpenAPI page.
    "template_partials",
]
MIDDLEWARE = [
    "webapp.health.health_check",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "webapp.middleware.protective_headers",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "accounts.middleware.SignInRequiredMiddleware",
    "accounts.middleware.idle_time_out",
    "accounts.tokens.bearer_tokens",
    "webapp.request_log.log_requests",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "webapp.middleware.wrong_method_page",
    "studies.findings.store.one_vocabulary_per_request",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "webapp.urls"
WSGI_APPLICATION = "webapp.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]

# Static files are served from where they were installed, with no collect step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

# Signing in

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "accounts:sign_in"
LOGIN_REDIRECT_URL = "home"
LOGOUT_REDIRECT_URL = LOGIN_URL

SESSION_COOKIE_AGE = max(60, round(env.float("OVERREAD_IDLE_MINUTES", 30) * 60))
SESSION_EXPIRE_AT_BROWSER_CLOSE = True

AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT, AXES_COOLOFF_TIME = 5, timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # Together, so that nobody can lock a colleague out.
AXES_CLIENT_IP_CALLABLE = "accounts.log.address_of"
AXES_LOCKOUT_TEMPLATE = "accounts/throttled.html"
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_ENABLE_ADMIN = AXES_VERBOSE = False

OIDC_ISSUER = env.str("OVERREAD_OIDC_ISSUER", "")
OIDC_CLIENT_ID = env.str("OVERREAD_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = env.str("OVERREAD_OIDC_CLIENT_SECRET", "")
OIDC_NAME = env.str("OVERREAD_OIDC_NAME", "") or "your organisation"
if OIDC_ISSUER and not (OIDC_CLIENT_ID and OIDC_CLIENT_SECRET):
    raise ImproperlyConfigured("OVERREAD_OIDC_ISSUER needs OVERREAD_OIDC_CLIENT_ID and OVERREAD_OIDC_CLIENT_SECRET.")

PASSWORD_RESET_TIMEOUT = 24 * 3600
if SENDS_MAIL := bool(env.str("OVERREAD_EMAIL_URL", "")):
    vars().update(env.email("OVERREAD_EMAIL_URL"))
DEFAULT_FROM_EMAIL = env.str("OVERREAD_EMAIL_FROM", "") or "overread@localhost"
EMAIL_TIMEOUT = 10

TIME_ZONE = env.time_zone("OVERREAD_TIME_ZONE")
USE_I18N = False
LANGUAGE_CODE = "en-gb"  # For dates such as 25 Dec 2026, which nobody misreads.

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler", "level": "ERROR"}},
    "loggers": {"django": {"handlers": ["stderr"]}},
}
