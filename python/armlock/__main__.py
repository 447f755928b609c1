from armlock_launcher import main

main()
