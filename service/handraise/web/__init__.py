"""The dashboard."""

import hashlib
from importlib import import_module
from urllib.parse import urlsplit

from flask import Flask
from flask_wtf import CSRFProtect
from werkzeug.middleware.proxy_fix import ProxyFix

from handraise.web import access, current, responses, templating
from handraise_store.tokens import LIFETIMES, Purpose
from handraise_worker.installation import Installation

BLUEPRINTS = (
    "actions",
    "admin",
    "alerts",
    "api",
    "canvas",
    "courses",
    "me",
    "models",
    "oidc",
    "privacy",
    "probes",
    "queue",
    "report",
    "settings",
    "sign_in",
    "source",
    "staff",
    "team",
    "threads",
    "uploads",
    "welcome",
)
_MAX_FORM_BYTES = 1_000_000
_STATIC_MAX_AGE = 365 * 24 * 3600


def create_app(app: Installation) -> Flask:
    web = Flask(__name__)
    key, *old_keys = app.secret_keys
    site = urlsplit(app.settings.site)
    web.config.update(
        SECRET_KEY=key,
        SECRET_KEY_FALLBACKS=old_keys,
        # Cookies ignore ports, so the demo and a real installation on one host need different names.
        SESSION_COOKIE_NAME=f"handraise-{hashlib.sha256(app.settings.site.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_PATH=site.path or "/",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=site.scheme == "https",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=LIFETIMES[Purpose.SESSION],
        MAX_CONTENT_LENGTH=_MAX_FORM_BYTES,
        SEND_FILE_MAX_AGE_DEFAULT=_STATIC_MAX_AGE,
        # The guards check the token, after they have checked the reader. A queue stays open all day.
        WTF_CSRF_CHECK_DEFAULT=False,
        WTF_CSRF_TIME_LIMIT=None,
        WTF_CSRF_SSL_STRICT=False,
    )
    CSRFProtect(web)
    current.attach(web, app)
    responses.attach(web)
    templating.attach(web)
    for name in BLUEPRINTS:
        web.register_blueprint(import_module(f"{__name__}.{name}").bp)
    access.require_guards(web)
    if proxies := app.settings.proxies:
        web.wsgi_app = ProxyFix(web.wsgi_app, x_for=proxies, x_proto=proxies)  # type: ignore[method-assign]
    return web
