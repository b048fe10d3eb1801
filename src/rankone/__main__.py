from rankone._cli.app import app

app(prog_name="rankone")
