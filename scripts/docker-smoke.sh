#!/bin/sh
# Builds the image, starts a throwaway stack, trains, classifies, backs up, and removes the stack again.
# Needs Docker with Compose, curl and openssl. PORT chooses the loopback port.
set -eu
cd "$(dirname "$0")/.."

POSTGRES_PASSWORD=$(openssl rand -hex 24)
REDIS_PASSWORD=$(openssl rand -hex 24)
export POSTGRES_PASSWORD REDIS_PASSWORD WEB_ADDRESS="127.0.0.1:${PORT:-18000}" DOCTRIAGE_URL=
api="http://$WEB_ADDRESS/api/v1/projects/default"

compose() { docker compose --project-name "doctriage-smoke-$$" "$@"; }
doctriage() { compose exec -T web doctriage "$@"; }
call() { curl --fail --silent --show-error --header "Authorization: Bearer $key" "$@"; }
finish() {
    status=$?
    [ "$status" = 0 ] || compose logs --tail 40
    compose down --volumes --rmi local
    exit "$status"
}
trap finish EXIT

compose up --build --wait web worker trainer beat
[ "$(compose exec -T web id -u)" != 0 ]

key=$(doctriage keys create smoke --role admin)
doctriage import - < service/doctriage/sample/train.jsonl
doctriage train
call --header 'Content-Type: application/json' --data '{"text": "Wheat exports rose."}' "$api/classify" |
    grep '"model_version":1'

# Only a Celery worker can finish this.
call --form file=@service/doctriage/sample/incoming.jsonl "$api/bulk/classify"
tries=0
until call "$api/bulk/1" | grep -q '"state":"done"'; do
    [ "$((tries += 1))" -lt 60 ]
    sleep 2
done

doctriage backup - | gzip --test
echo "The stack works."
