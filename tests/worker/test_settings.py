import pytest

from handraise_models.errors import HandraiseError
from handraise_worker.settings import PREFIX, Settings, read_settings


def test_it_reads_numbers_and_takes_an_empty_value_as_unset():
    settings = read_settings({"HANDRAISE_PROXIES": "2\r", "HANDRAISE_SMTP_URL": " ", "PROXIES": "5"})
    assert (settings.proxies, settings.smtp_url) == (2, None)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PROXIES", "many"),
        ("LEASE_SECONDS", "inf"),
        ("JOBS_PER_HOST", "0"),
        ("BROKER_URL", "amqp://name:hidden@host"),
        ("SMTP_URL", "smtp://name:hidden@host:port"),
        ("BASE_URL", "example.edu"),
        ("DATABSE_URL", "postgresql://name:hidden@host/database"),
        ("SMPT_URL", "smtp://name:hidden@host"),
        ("OLD_SECRET_KEY", "hidden"),
        ("SECRET_KEY", "hidden"),
        ("SECRET_KEY", "hidden,and long enough"),
    ],
)
def test_it_names_a_wrong_setting_without_showing_it(name, value):
    with pytest.raises(HandraiseError, match=PREFIX + name) as error:
        read_settings({PREFIX + name: value})
    assert "hidden" not in str(error.value)


@pytest.mark.parametrize("name", ["FORUM_TOKEN", "STORY_CACHE", "PORT", "SERVICE_HOST", "DATABASE_PORT", "BROKER_PORT"])
def test_it_passes_over_other_variables_with_its_prefix(name):
    assert read_settings({PREFIX + name: "1"}) == Settings()
