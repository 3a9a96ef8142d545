# Makes a small repository with some history, the same on every machine and day.
set -e
export GIT_CONFIG_NOSYSTEM=1
at() {
    export GIT_AUTHOR_NAME="$1" GIT_AUTHOR_EMAIL="$1@example.org" GIT_AUTHOR_DATE="$2 +0000"
    export GIT_COMMITTER_NAME="$1" GIT_COMMITTER_EMAIL="$1@example.org" GIT_COMMITTER_DATE="$2 +0000"
}
git init -q --template= .
git symbolic-ref HEAD refs/heads/main
git config core.logAllRefUpdates false

at a 946684800
mkdir src
printf 'pear\nfig\n' > a.txt
printf 'int apple; // fig\n' > src/b.c
echo '*.log' > .gitignore
git add .
git commit -qm 'feat: first'
git tag v1.0

at b 946771200
git checkout -qb topic
git mv src/b.c src/c.c
git commit -qm 'refactor(src)!: rename' -m 'Closes #1.'

at a 949363200
git checkout -q main
echo plum >> a.txt
git commit -qam 'fix: second'
git merge -q --no-edit topic
git tag -am 'Second release' v1.1

echo stashed >> a.txt
git stash -q

# An index that was never refreshed holds no times or inodes.
echo staged > staged.txt
git add staged.txt
tree=$(git write-tree)
rm -f .git/index .git/COMMIT_EDITMSG .git/ORIG_HEAD
git read-tree "$tree"
echo kiwi >> a.txt
echo fig > x.log
echo fig > new.txt
